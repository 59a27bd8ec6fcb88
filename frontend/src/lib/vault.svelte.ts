import { problemOf } from './problem';

/** Asks for the vault's master password when a call turns out to need it. */
class VaultQuestion {
  /** Set while the question is on the screen. */
  answer = $state.raw<(unlocked: boolean) => void>();
  #asking: Promise<boolean> | undefined;

  ask(): Promise<boolean> {
    return (this.#asking ??= new Promise((resolve) => {
      this.answer = (unlocked) => {
        this.answer = this.#asking = undefined;
        resolve(unlocked);
      };
    }));
  }

  /** Runs the work, and once more if unlocking the vault can mend its failure. */
  async around<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (thrown) {
      if (problemOf(thrown).locked && (await this.ask())) return work();
      throw thrown;
    }
  }
}

export const vaultQuestion = new VaultQuestion();
