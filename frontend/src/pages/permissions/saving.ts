import { ChangeRules, Rules, type api } from '../../lib/api';
import { t } from '../../lib/i18n.svelte';
import { sentence } from '../../lib/problem';
import { toasts } from '../../lib/toasts.svelte';
import { workspace } from '../../lib/workspace.svelte';

let lastRead: { connection: string; revision?: number; list: api.RuleList } | undefined;

/** Asks for a connection's rules only when the stores have changed. An effect that calls it follows them. */
export async function rulesOf(connection: string): Promise<api.RuleList> {
  const revision = workspace.storeChanges;
  if (lastRead?.connection === connection && lastRead.revision === revision) return lastRead.list;
  const list = await Rules(connection);
  lastRead = { connection, revision, list };
  return list;
}

/** Waits for a change of rules, passes on its warnings, and shows its effect without waiting for the next pulse. */
export async function saved(change: Promise<api.Sentence[]>): Promise<void> {
  const warnings = await change;
  if (warnings.length > 0) toasts.done(t('rules.saved'), ...warnings.slice(0, 3).map(sentence));
  await workspace.refresh();
}

export const changeRules = (changes: Partial<api.RuleChanges>) =>
  saved(ChangeRules({ rules: [], shields: [], remove: [], ...changes }));

/** Says what trust means for a type of object. A table has no definition, and needs it only if it is the system's. */
export const trustWarning = (type: string) => t(type === 'table' ? 'trust.system' : 'trust.warning');
