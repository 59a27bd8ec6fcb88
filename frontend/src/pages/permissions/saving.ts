import { t } from '../../lib/i18n.svelte';
import { sentence } from '../../lib/problem';
import { toasts } from '../../lib/toasts.svelte';
import { workspace } from '../../lib/workspace.svelte';
import { ChangeRules } from '../../wailsjs/go/main/App';
import type { main } from '../../wailsjs/go/models';

/** Waits for a change of rules, passes on its warnings, and shows its effect without waiting for the next pulse. */
export async function saved(change: Promise<main.Sentence[]>): Promise<void> {
  const warnings = await change;
  if (warnings.length > 0) toasts.done(t('rules.saved'), ...warnings.slice(0, 3).map(sentence));
  await workspace.refresh();
}

export const changeRules = (changes: Partial<main.RuleChanges>) =>
  saved(ChangeRules({ rules: [], shields: [], remove: [], ...changes }));
