const languageOf = (tag: string) => tag.toLowerCase().split(/[-_]/)[0];

/** Picks the first wish whose language is available, in whatever region. */
export function closestLocale(wishes: readonly string[], available: readonly string[]): string {
  for (const wish of wishes) {
    const found = available.find((locale) => languageOf(locale) === languageOf(wish));
    if (found) return found;
  }
  return 'en-US';
}

/** Names a language as its own speakers do. */
export function languageName(locale: string): string {
  const name = new Intl.DisplayNames(locale, { type: 'language' }).of(languageOf(locale) ?? locale) ?? locale;
  return name.charAt(0).toLocaleUpperCase(locale) + name.slice(1);
}
