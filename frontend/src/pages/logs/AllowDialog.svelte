<script lang="ts">
  import { Allow, Propose, type api } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Loaded from '../../ui/Loaded.svelte';
  import Notice from '../../ui/Notice.svelte';
  import SelectField from '../../ui/SelectField.svelte';
  import Reached from '../permissions/Reached.svelte';
  import RuleList from '../permissions/RuleList.svelte';
  import { saved, trustWarning } from '../permissions/saving';
  import AccessTable from './AccessTable.svelte';

  let { record, onclose }: { record: api.LogRecord; onclose: () => void } = $props();
  let role = $state('');
  let confirmed = $state(false);
  // It does not follow the stores: what the operator is reading must not change under the pointer.
  const proposal = watched(propose);
  const shown = $derived(proposal.value);
  const changesRules = $derived(!!shown && shown.saved.length + shown.replaced.length > 0);
  const trusted = $derived(shown?.saved.find(({ effect, actions }) => effect === 'allow' && actions.includes('trust')));

  function propose() {
    confirmed = false;
    return Propose(record.id, role);
  }

  async function allow() {
    if (!shown) return;
    try {
      await saved(Allow(record.id, shown.role, shown.digest));
    } catch (thrown) {
      await proposal.run(propose);
      throw thrown;
    }
    toasts.done(t('rules.saved'));
  }
</script>

<ActionDialog
  title={t('logs.allow')}
  label={t('rule.allow')}
  width={680}
  disabled={proposal.busy || !changesRules || (shown?.passesDeny && !confirmed)}
  action={allow}
  {onclose}
>
  <Loaded task={proposal}>
    {#snippet children({ saved: rules, replaced, access, newRoles, obstacles, passesDeny, callerRoles, role: grantee })}
      {#if obstacles.length > 0}
        <Notice tone="bad" headline={t('allow.obstacles')} />
        <Reached objects={obstacles} />
      {/if}
      {#if changesRules}
        {#if callerRoles.length > 1}
          <SelectField
            label={t('allow.role')}
            bind:value={() => role || grantee, (chosen) => (role = chosen)}
            options={callerRoles.map((name) => [name, name])}
          />
        {/if}
        {#if newRoles.length > 0}
          <Notice
            tone="wait"
            headline={t('roles.unknown', { roles: newRoles.join(', ') })}
            details={[t('allow.firstRule')]}
          />
        {/if}
        {#if access.length > 0}<AccessTable {access} connection={record.connection} />{/if}
        <div class="stack tight">
          <p class="muted">{t('allow.text')}</p>
          <RuleList {rules} {replaced} />
        </div>
        {#if trusted}
          <Notice tone="wait" headline={trustWarning(trusted.type)} />{/if}
        {#if passesDeny}
          <label class="row"><input type="checkbox" bind:checked={confirmed} />{t('allow.pastDeny')}</label>
        {/if}
      {/if}
    {/snippet}
  </Loaded>
</ActionDialog>
