import { IntlMessageFormat } from 'intl-messageformat';
import english from '../locales/en-US.json';
import { closestLocale } from './locale';

export type Key = keyof typeof english;
type Messages = Record<string, string>;
type Values = Record<string, string | number>;

const fallback: Messages = english;
const files = import.meta.glob<Messages>(['../locales/*.json', '!../locales/en-US.json'], { import: 'default' });

/** Every locale that has a file. */
export const locales = ['en-US', ...Object.keys(files).map((path) => path.replace(/^.*\/|\.json$/g, ''))];

/** One language's messages, each compiled when first used. */
class Catalogue {
  #compiled: Record<string, IntlMessageFormat> = {};
  readonly number: Intl.NumberFormat;
  readonly day: Intl.DateTimeFormat;
  readonly moment: Intl.DateTimeFormat;
  readonly shortMoment: Intl.DateTimeFormat;

  constructor(
    readonly locale: string,
    private readonly messages: Messages,
  ) {
    this.number = new Intl.NumberFormat(locale, { maximumFractionDigits: 1 });
    this.day = new Intl.DateTimeFormat(locale, { dateStyle: 'medium' });
    this.moment = new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeStyle: 'medium' });
    this.shortMoment = new Intl.DateTimeFormat(locale, { dateStyle: 'short', timeStyle: 'medium' });
  }

  format(key: string, values?: Values): string {
    const message = this.messages[key] ?? fallback[key] ?? key;
    this.#compiled[key] ??= new IntlMessageFormat(message, this.locale, undefined, { ignoreTag: true });
    return String(this.#compiled[key].format(values));
  }
}

let catalogue = $state.raw(new Catalogue('en-US', english));
let wanted = 'en-US';

/** Switches language. With no choice made, it follows the system. */
export async function useLanguage(choice: string): Promise<void> {
  const locale = (wanted = closestLocale([choice, ...navigator.languages], locales));
  const messages = (await files[`../locales/${locale}.json`]?.()) ?? english;
  if (locale !== wanted) return;
  catalogue = new Catalogue(locale, messages);
  document.documentElement.lang = locale;
}

export const currentLocale = () => catalogue.locale;
export const isKey = (key: string): key is Key => Object.hasOwn(fallback, key);
export const t = (key: Key, values?: Values) => catalogue.format(key, values);

/** Translates a word of the backend's vocabulary, such as an outcome. A word that is new stays as it is. */
export function term(
  group: 'action' | 'kind' | 'kinds' | 'outcome' | 'style' | 'cascade' | 'finding' | 'step' | 'write',
  word: string,
) {
  const key = `${group}.${word}`;
  return isKey(key) ? t(key) : word;
}

export const formatNumber = (value: number) => catalogue.number.format(value);
export const formatDay = (time: string) => catalogue.day.format(Date.parse(time));
export const formatMoment = (time: string) => catalogue.moment.format(Date.parse(time));
export const formatShortMoment = (time: string) => catalogue.shortMoment.format(Date.parse(time));
