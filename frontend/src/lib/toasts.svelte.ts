import { explain, problemOf } from './problem';
import { vaultQuestion } from './vault.svelte';

interface Toast {
  id: number;
  failed: boolean;
  headline: string;
  details: string[];
}

/** Short notices in the corner. Successes leave by themselves; failures wait to be read. */
class Toasts {
  shown = $state.raw<Toast[]>([]);
  #count = 0;

  done(headline: string, ...details: string[]): void {
    const id = this.#add({ failed: false, headline, details });
    setTimeout(() => this.dismiss(id), details.length > 0 ? 9000 : 3500);
  }

  /** Runs an action that has no place of its own to show a failure. */
  async attempt(action: () => Promise<unknown>): Promise<void> {
    try {
      await vaultQuestion.around(action);
    } catch (thrown) {
      this.#add({ failed: true, ...explain(problemOf(thrown)) });
    }
  }

  dismiss(id: number): void {
    this.shown = this.shown.filter((toast) => toast.id !== id);
  }

  #add(toast: Omit<Toast, 'id'>): number {
    const id = ++this.#count;
    this.shown = [...this.shown.filter((old) => old.headline !== toast.headline).slice(-2), { id, ...toast }];
    return id;
  }
}

export const toasts = new Toasts();
