<script lang="ts">
  import { Propose, type api } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Loaded from '../../ui/Loaded.svelte';
  import Notice from '../../ui/Notice.svelte';
  import Reached from '../permissions/Reached.svelte';
  import RuleList from '../permissions/RuleList.svelte';
  import { changeRules } from '../permissions/saving';

  let { record, onclose }: { record: api.LogRecord; onclose: () => void } = $props();
  const proposal = watched(() => Propose(record.id));
  const { rules = [], conflicts = [] } = $derived<Partial<api.Proposal>>(proposal.value ?? {});
  let lifting = $state(false);

  async function allow() {
    // A deny in the way loses only the actions that this call needs.
    const needed = record.objects.filter((object) => !object.allowed).flatMap((object) => object.actions);
    const narrowed = conflicts.map((deny) => ({ ...deny, actions: deny.actions.filter((a) => !needed.includes(a)) }));
    await changeRules({
      rules: [...rules, ...narrowed.filter((deny) => deny.actions.length > 0)],
      remove: narrowed.filter((deny) => deny.actions.length === 0).map((deny) => deny.id),
    });
    toasts.done(t('rules.saved'));
  }
</script>

<ActionDialog
  title={t('logs.allow')}
  label={t('rule.allow')}
  width={600}
  disabled={conflicts.length > 0 ? !lifting : rules.length === 0}
  action={allow}
  {onclose}
>
  <Loaded task={proposal}>
    {#snippet children({ obstacles })}
      {#if rules.length > 0}
        <p class="muted">{t('allow.text')}</p>
        <RuleList {rules} />
      {/if}
      {#if rules.some((rule) => rule.actions.includes('trust'))}<Notice
          tone="wait"
          headline={t('trust.warning')}
        />{/if}
      {#if conflicts.length > 0}
        <Notice tone="wait" headline={t('allow.conflicts')} />
        <RuleList rules={conflicts} />
        <label class="row"><input type="checkbox" bind:checked={lifting} />{t('allow.lift')}</label>
      {/if}
      {#if obstacles.length > 0}
        <Notice tone="bad" headline={t('allow.obstacles')} />
        <Reached objects={obstacles} />
      {/if}
    {/snippet}
  </Loaded>
</ActionDialog>
