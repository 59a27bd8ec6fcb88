import type { api } from './api';
import { isKey, t } from './i18n.svelte';

/** Translates a sentence of the backend by its id. One without an entry stays in English. */
export function say(sentence: api.Sentence): string {
  const key = `go:${sentence.id}`;
  if (!isKey(key)) return sentence.english;
  return t(key, Object.fromEntries(sentence.args.entries()));
}

/** Reads what a binding threw. Wails carries only a string, so the backend sends its problem as JSON. */
export function problemOf(thrown: unknown): api.Problem {
  const text = thrown instanceof Error ? thrown.message : String(thrown);
  try {
    const problem = JSON.parse(text) as api.Problem;
    if (problem.message.english) return problem;
  } catch {
    // Not the backend's: it is shown as it is.
  }
  return { code: 'internal', message: { id: '', args: [], english: text }, cause: '', locked: false };
}

const capitalised = (text: string) =>
  text.replace(/^\p{Ll}+(?=[\s:,])/u, (w) => w.charAt(0).toUpperCase() + w.slice(1));

/** A backend sentence standing alone. */
export const sentence = (text: api.Sentence) => capitalised(say(text));

/** Words a problem. A message with no translation goes under a translated headline for its code. */
export function explain(problem: api.Problem): { headline: string; details: string[] } {
  const code = `problem.${problem.code}`;
  const lines = [sentence(problem.message), problem.hint ? say(problem.hint) : '', problem.cause].filter(Boolean);
  if (!isKey(`go:${problem.message.id}`)) lines.unshift(t(isKey(code) ? code : 'problem.internal'));
  return { headline: lines[0] ?? '', details: lines.slice(1) };
}
