<script lang="ts">
  import { ChooseDestination, DeletedConnections, ExportLog } from '../lib/api';
  import { t } from '../lib/i18n.svelte';
  import { navigation } from '../lib/navigation.svelte';
  import { watched } from '../lib/task.svelte';
  import { toasts } from '../lib/toasts.svelte';
  import { withStores, workspace } from '../lib/workspace.svelte';
  import Badge from '../ui/Badge.svelte';
  import Button from '../ui/Button.svelte';
  import ConnectionName from '../ui/ConnectionName.svelte';
  import { Download, Settings, ShieldCheck, Undo2 } from '../ui/icons';
  import Page from '../ui/Page.svelte';
  import Tabs from '../ui/Tabs.svelte';
  import { LogFilter } from './logs/filter.svelte';
  import LogView from './logs/LogView.svelte';
  import VerifyDialog from './logs/VerifyDialog.svelte';
  import WritesDialog from './logs/WritesDialog.svelte';

  // No connection's name is a single space.
  const system = ' ';
  const deleted = watched(() => withStores(DeletedConnections));
  // A removed connection whose name was taken again has a suffix after a colon.
  const tabs = $derived<[string, string][]>([
    ...workspace.connections.map(({ connection: { name } }): [string, string] => [name, name]),
    ...(deleted.value ?? [])
      .filter((name) => !workspace.find(name))
      .map((name): [string, string] => [name, name.replace(/:.*/, '')]),
    [system, t('logs.system')],
  ]);
  let chosen = $state(workspace.current?.connection.name);
  const shown = $derived((tabs.find(([name]) => name === chosen) ?? tabs[0])?.[0] ?? system);
  const filter = new LogFilter(() => (shown === system ? '' : shown));
  let verifying = $state(false);
  let listingWrites = $state(false);
  let exporting = $state(false);

  function choose(name: string) {
    chosen = name;
    filter.tool = '';
    if (workspace.find(name)) navigation.connection = name;
  }

  async function exportRecords() {
    const path = await ChooseDestination(t('logs.export'), `drawbridge-log-${new Date().toLocaleDateString('sv')}.csv`);
    if (path) toasts.done(t('logs.exported', { count: await ExportLog(filter.query, path) }), path);
  }
</script>

<Page title={t('page.logs')}>
  {#snippet tools()}
    <span class="grow"></span>
    <Button
      label={t('writes.title')}
      icon={Undo2}
      disabled={!workspace.find(shown)}
      onclick={() => (listingWrites = true)}
    />
    <Button label={t('logs.verify')} icon={ShieldCheck} onclick={() => (verifying = true)} />
    <Button
      label={t('logs.export')}
      icon={Download}
      busy={exporting}
      disabled={workspace.sample}
      onclick={() => {
        exporting = true;
        void toasts.attempt(exportRecords).then(() => (exporting = false));
      }}
    />
  {/snippet}
  <Tabs label={t('page.connections')} bind:value={() => shown, choose} {tabs}>
    {#snippet tab(name, label)}
      {const connection = $derived(workspace.find(name)?.connection)}
      {#if connection}
        <ConnectionName {...connection} />
      {:else if name === system}
        <Settings />{label}
      {:else}
        <span class="clip">{label}</span><Badge label={t('logs.deleted')} hollow />
      {/if}
    {/snippet}
    {#key `${workspace.sample} ${shown}`}<LogView {filter} />{/key}
  </Tabs>
</Page>
{#if verifying}<VerifyDialog onclose={() => (verifying = false)} />{/if}
{#if listingWrites}<WritesDialog connection={shown} onclose={() => (listingWrites = false)} />{/if}
