import { parse, TYPE, type MessageFormatElement } from '@formatjs/icu-messageformat-parser';
import { describe, expect, it } from 'vitest';
import { closestLocale, languageName } from '../../src/lib/locale';

type Messages = Record<string, string>;
const files = import.meta.glob<Messages>('../../src/locales/*.json', { eager: true, import: 'default' });
const locales = Object.entries(files).map(
  ([path, messages]) => [path.replace(/^.*\/|\.json$/g, ''), messages] as const,
);
const english = Object.fromEntries(locales)['en-US'] ?? {};

function elements(message: string): MessageFormatElement[] {
  const withInner = (element: MessageFormatElement): MessageFormatElement[] =>
    'options' in element
      ? [element, ...Object.values(element.options).flatMap((o) => o.value.flatMap(withInner))]
      : [element];
  return parse(message, { ignoreTag: true }).flatMap(withInner);
}

function placeholders(message: string): string[] {
  const named = elements(message).flatMap((e) => (e.type === TYPE.literal || e.type === TYPE.pound ? [] : [e.value]));
  return [...new Set(named)].sort();
}

/** The plural forms that whole numbers of everyday size take in a language. */
function pluralForms(locale: string): string[] {
  const rules = new Intl.PluralRules(locale);
  return [...new Set(Array.from({ length: 200 }, (_, count) => rules.select(count)))];
}

it('has a file for each of the eighteen languages', () => {
  const promised = `en-US es-ES fr-FR de-DE it-IT pt-BR nl-NL sv-SE da-DK
    fi-FI pl-PL cs-CZ sk-SK hu-HU ro-RO ru-RU is-IS zh-CN`.split(/\s+/);
  expect(Object.keys(Object.fromEntries(locales))).toEqual(expect.arrayContaining(promised));
});

describe.each(locales)('%s', (locale, messages) => {
  const shared = Object.entries(messages).filter(([key]) => key in english);

  it('has exactly the keys of English, none of them empty', () => {
    expect(Object.keys(english).filter((key) => !messages[key]?.trim())).toEqual([]);
    expect(Object.keys(messages).filter((key) => !(key in english))).toEqual([]);
  });

  it('keeps every placeholder', () => {
    for (const [key, message] of shared)
      expect.soft(placeholders(message), key).toEqual(placeholders(english[key] ?? ''));
  });

  it('gives each plural all the forms of the language', () => {
    const forms = pluralForms(locale);
    for (const [key, message] of shared) {
      for (const plural of elements(message).filter((element) => element.type === TYPE.plural)) {
        expect.soft(Object.keys(plural.options), key).toEqual(expect.arrayContaining(forms));
      }
    }
  });

  it('keeps the paragraphs, lists and code of Help', () => {
    const layout = (text = '') => [text.match(/\n\n|^- /gm), text.split('`').length];
    for (const [key, message] of shared.filter(([key]) => key.startsWith('help.'))) {
      expect.soft(layout(message), key).toEqual(layout(english[key]));
    }
  });
});

describe('choosing a language', () => {
  const available = ['en-US', 'de-DE', 'pt-BR', 'zh-CN'];

  it.each([
    [['', 'de-AT', 'en'], 'de-DE'],
    [['pt-BR', 'de'], 'pt-BR'],
    [['', 'ja-JP', 'zh_CN.UTF-8'], 'zh-CN'],
    [['', 'c'], 'en-US'],
  ])('%j gives %s', (wishes, locale) => expect(closestLocale(wishes, available)).toBe(locale));

  it('names each language in itself', () => {
    expect(['de-DE', 'fi-FI', 'ru-RU'].map(languageName)).toEqual(['Deutsch', 'Suomi', 'Русский']);
  });
});
