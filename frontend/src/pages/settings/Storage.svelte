<script lang="ts">
  import { ChangeVaultPassword, LockVault, Vault } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import { vaultQuestion } from '../../lib/vault.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Badge from '../../ui/Badge.svelte';
  import Button from '../../ui/Button.svelte';
  import Code from '../../ui/Code.svelte';
  import { Lock, LockOpen } from '../../ui/icons';
  import Loaded from '../../ui/Loaded.svelte';
  import TextField from '../../ui/TextField.svelte';
  import Section from './Section.svelte';

  const stores = [
    ['connections', 'page.connections', 'DMCP_CONNECTIONS_DB'],
    ['permissions', 'page.permissions', 'DMCP_PERMISSIONS_DB'],
    ['audit', 'page.logs', 'DMCP_AUDIT_DB'],
  ] as const;
  const vault = watched(Vault);
  let change = $state<{ current: string; next: string; again: string }>();

  const andRefresh = (action: () => Promise<unknown>) => toasts.attempt(action).then(() => vault.run(Vault));
</script>

<Section title={t('storage.files')} text={t('storage.filesText')}>
  {#each stores as [store, label, variable] (store)}
    <div class="stack tight">
      <p class="row small"><strong class="grow">{t(label)}</strong><code class="muted">{variable}</code></p>
      <Code label={t(label)} text={workspace.overview.value?.paths[store] ?? ''} />
    </div>
  {/each}
</Section>
<Section title={t('vault.title')} text={t('vault.text')}>
  <Loaded task={vault}>
    {#snippet children({ exists, unlocked, path })}
      <div class="row wrap">
        <span class="grow">
          <Badge
            icon={exists && unlocked ? LockOpen : Lock}
            tone={exists && unlocked ? 'good' : 'muted'}
            label={t(!exists ? 'vault.missing' : unlocked ? 'vault.unlocked' : 'vault.locked')}
          />
        </span>
        {#if exists && unlocked}
          <Button label={t('vault.lock')} onclick={() => andRefresh(LockVault)} />
        {:else}
          <Button
            label={t(exists ? 'vault.unlock' : 'vault.create')}
            onclick={() => andRefresh(() => vaultQuestion.ask())}
          />
        {/if}
        {#if exists}<Button
            label={t('vault.change')}
            onclick={() => (change = { current: '', next: '', again: '' })}
          />{/if}
      </div>
      {#if exists}<Code label={t('vault.title')} text={path} />{/if}
    {/snippet}
  </Loaded>
</Section>

{#if change}
  {const { current, next, again } = $derived(change)}
  <ActionDialog
    title={t('vault.change')}
    label={t('common.save')}
    width={440}
    disabled={!current || !next || next !== again}
    action={() => ChangeVaultPassword(current, next).then(() => vault.run(Vault))}
    onclose={() => (change = undefined)}
  >
    <TextField label={t('vault.password')} type="password" bind:value={change.current} />
    <TextField label={t('vault.newPassword')} type="password" bind:value={change.next} />
    <TextField label={t('vault.again')} type="password" bind:value={change.again} />
  </ActionDialog>
{/if}
