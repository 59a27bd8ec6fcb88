// Control characters, and those that reorder or hide text. Tabs and line ends are left alone.
const deceptive = /(?![\t\n]|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Spells out the characters with which a client could make text read as something else. */
export function visible(text: string): string {
  return text.replace(deceptive, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
    return `‹U+${code.padStart(4, '0')}›`;
  });
}
