import type { api } from './api';
import { problemOf } from './problem';
import { vaultQuestion } from './vault.svelte';

/** The state of a call to the backend. When calls overlap, only the newest one counts. */
export class Task<T = unknown> {
  value = $state.raw<T>();
  problem = $state.raw<api.Problem>();
  busy = $state(false);
  #newest = 0;

  /** Resolves to whether the work succeeded and is still wanted. The last value stays in view meanwhile. */
  async run(work: () => Promise<T>): Promise<boolean> {
    const mine = ++this.#newest;
    let value: T | undefined;
    let problem: api.Problem | undefined;
    this.busy = true;
    try {
      value = await vaultQuestion.around(work);
    } catch (thrown) {
      problem = problemOf(thrown);
    }
    if (mine !== this.#newest) return false;
    this.value = value;
    this.problem = problem;
    this.busy = false;
    return !problem;
  }

  reset(): void {
    this.#newest++;
    this.value = this.problem = undefined;
    this.busy = false;
  }
}

/** A task that runs now, and again whenever state that `work` reads before its first await changes. */
export function watched<T>(work: () => Promise<T>): Task<T> {
  const task = new Task<T>();
  $effect(() => void task.run(work));
  return task;
}

/** Follows a value that is being typed, once the typing pauses. */
export function settled<T>(read: () => T, milliseconds: number, first: T = read()): { readonly value: T } {
  let value = $state.raw(first);
  $effect(() => {
    const next = read();
    const timer = setTimeout(() => (value = next), milliseconds);
    return () => clearTimeout(timer);
  });
  return {
    get value() {
      return value;
    },
  };
}
