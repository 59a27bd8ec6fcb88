import { Preferences as load, SavePreferences, type desktop } from './api';
import { useLanguage } from './i18n.svelte';
import { toasts } from './toasts.svelte';

/** The operator's choices. They apply at once and are saved in the order made. */
class Preferences {
  current = $state.raw<desktop.Preferences>({ theme: '', language: '', page: '', listen: '', guideDone: false });
  #saving = Promise.resolve();

  async load(): Promise<void> {
    this.current = await load();
    await useLanguage(this.current.language);
  }

  change(choices: Partial<desktop.Preferences>): void {
    const next = (this.current = { ...this.current, ...choices });
    if (choices.language !== undefined) void useLanguage(choices.language);
    this.#saving = this.#saving.then(() => toasts.attempt(() => SavePreferences(next)));
  }
}

export const preferences = new Preferences();
