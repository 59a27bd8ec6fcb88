<script lang="ts">
  import { AddToken } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Button from '../../ui/Button.svelte';
  import Code from '../../ui/Code.svelte';
  import Dialog from '../../ui/Dialog.svelte';
  import Notice from '../../ui/Notice.svelte';
  import TextField from '../../ui/TextField.svelte';
  import RoleChoice from './RoleChoice.svelte';

  let { onclose }: { onclose: () => void } = $props();
  const form = $state<{ name: string; roles: string[]; days?: number; maxRows?: number }>({ name: '', roles: [] });
  let token = $state('');

  async function add() {
    token = await AddToken({
      name: form.name.trim(),
      roles: form.roles,
      days: form.days ?? 0,
      maxRows: form.maxRows ?? 0,
    });
    await workspace.refresh();
  }
</script>

{#if token}
  <Dialog title={form.name} {onclose}>
    <Notice tone="wait" headline={t('tokens.once')} details={[t('tokens.onceText')]} />
    <Code label={t('tokens.title')} text={token} />
    {#snippet footer()}<Button label={t('common.close')} look="primary" onclick={onclose} />{/snippet}
  </Dialog>
{:else}
  <ActionDialog
    title={t('tokens.add')}
    label={t('common.add')}
    disabled={!form.name.trim()}
    action={add}
    onclose={() => token || onclose()}
  >
    <TextField label={t('common.name')} bind:value={form.name} />
    <RoleChoice typing onchange={(roles) => (form.roles = roles)} />
    <div class="columns">
      <TextField
        label={t('tokens.days')}
        type="number"
        min={1}
        max={36500}
        placeholder={t('tokens.noLimit')}
        bind:value={form.days}
      />
      <TextField
        label={t('limits.rows')}
        type="number"
        min={1}
        placeholder={t('tokens.connectionLimit')}
        bind:value={form.maxRows}
      />
    </div>
  </ActionDialog>
{/if}
