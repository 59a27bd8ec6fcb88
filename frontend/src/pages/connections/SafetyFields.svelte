<script lang="ts">
  import { t } from '../../lib/i18n.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import Switch from '../../ui/Switch.svelte';
  import TextField from '../../ui/TextField.svelte';
  import type { ConnectionForm } from './form.svelte';

  let { form }: { form: ConnectionForm } = $props();
  const connection = $derived(form.connection);
  const limits = [
    ['max_rows', 'limits.rows'],
    ['max_bytes', 'limits.bytes'],
    ['timeout_seconds', 'limits.timeout'],
    ['approval_threshold', 'limits.threshold'],
  ] as const;
</script>

<div class="limits">
  {#each limits as [limit, label] (limit)}
    <TextField
      label={t(label)}
      type="number"
      min={1}
      placeholder={String(workspace.overview.value?.defaultLimits[limit] ?? '')}
      bind:value={connection.limits[limit]}
    />
  {/each}
</div>
<Switch
  label={t('safety.undo')}
  hint={t('safety.undoHint')}
  bind:checked={() => !connection.no_undo, (on) => (connection.no_undo = !on)}
/>
<Switch label={t('safety.hold')} hint={t('safety.holdHint')} bind:checked={connection.hold_new_objects} />
<Switch label={t('safety.scrub')} hint={t('safety.scrubHint')} bind:checked={connection.scrub_text} />
<Switch label={t('safety.hash')} hint={t('safety.hashHint')} bind:checked={connection.hash_sql} />
<Switch
  label={t('safety.clientApproval')}
  hint={t('safety.clientApprovalHint')}
  bind:checked={connection.client_approval}
/>

<style>
  .limits {
    display: grid;
    grid-template-columns: 1fr 1fr;
    gap: 12px;
    align-items: end;
  }
</style>
