import { expect, it } from 'vitest';
import { t } from '../../src/lib/i18n.svelte';
import { explain, problemOf } from '../../src/lib/problem';
import { visible } from '../../src/lib/visible';
import { paint } from '../../src/ui/colours';

const thrown = (code: string, id: string, args: unknown[], english: string) =>
  new Error(JSON.stringify({ code, message: { id, args, english }, cause: '', locked: false }));

it('words a known error from its id', () => {
  const error = thrown('unavailable', 'file.unwritable', ['/a/{b}'], 'not this');
  expect(explain(problemOf(error))).toEqual({ headline: 'Cannot write /a/{b}', details: [] });
});

it('puts an unknown error under a headline for its code', () => {
  const error = thrown('database', '', ['no_such_table'], 'no_such_table');
  expect(explain(problemOf(error))).toEqual({ headline: t('problem.database'), details: ['no_such_table'] });
  expect(explain(problemOf('gone')).headline).toBe(t('problem.internal'));
});

it('spells out characters that reorder or hide text, and no others', () => {
  expect(visible('a\u202Eb\u200B\u001B[2J\rc')).toBe('a‹U+202E›b‹U+200B›‹U+001B›[2J‹U+000D›c');
  expect(visible('Größe\t名前\r\n🙂')).toBe('Größe\t名前\r\n🙂');
});

it('takes nothing but a colour from a connection’s colour', () => {
  expect(paint('#0af')).toBe('#0af');
  for (const text of ['red; background: url(x)', 'constructor', '']) expect(paint(text)).toBe(paint('grey'));
});
