import type { api } from '../../lib/api';
import { settled } from '../../lib/task.svelte';

/** The audit's outcomes, in the three families that the chart and the badges tell apart. */
export const families = {
  ok: ['ok', 'intent', 'preview', 'waiting'],
  denied: ['denied', 'refused', 'declined', 'needs_approval'],
  failed: ['invalid', 'changed', 'timeout', 'unavailable', 'database', 'unknown'],
};
export type Family = keyof typeof families;
export const familyNames = Object.keys(families) as Family[];

export const familyOf = (outcome: string) => familyNames.find((name) => families[name].includes(outcome)) ?? 'failed';

/** The controls above the log, and the query that they make. */
export class LogFilter {
  text = $state('');
  outcome = $state('');
  tool = $state('');
  hours = $state('0');
  readonly #searched = settled(() => this.text.trim(), 150);

  constructor(private readonly connection: () => string) {}

  get query(): api.LogQuery {
    const { outcome, tool } = this;
    return { connection: this.connection(), outcome, tool, text: this.#searched.value, hours: Number(this.hours) };
  }

  get narrows(): boolean {
    return !!(this.#searched.value || this.outcome || this.tool) || this.hours !== '0';
  }

  clear(): void {
    this.text = this.outcome = this.tool = '';
    this.hours = '0';
  }
}
