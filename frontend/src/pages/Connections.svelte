<script lang="ts">
  import { AddDemo, RemoveConnection, type api } from '../lib/api';
  import { formatNumber, t } from '../lib/i18n.svelte';
  import { navigation } from '../lib/navigation.svelte';
  import { toasts } from '../lib/toasts.svelte';
  import { workspace } from '../lib/workspace.svelte';
  import ActionDialog from '../ui/ActionDialog.svelte';
  import Badge from '../ui/Badge.svelte';
  import Button from '../ui/Button.svelte';
  import ConnectionName from '../ui/ConnectionName.svelte';
  import DataGrid from '../ui/DataGrid.svelte';
  import Empty from '../ui/Empty.svelte';
  import { Database, Lock, Plus, Radar, Store, Upload } from '../ui/icons';
  import Menu from '../ui/Menu.svelte';
  import Page from '../ui/Page.svelte';
  import ConnectionDialog from './connections/ConnectionDialog.svelte';
  import DiscoverDialog from './connections/DiscoverDialog.svelte';
  import { ConnectionForm } from './connections/form.svelte';
  import ImportDialog from './connections/ImportDialog.svelte';
  import Summary from './connections/Summary.svelte';

  let editing = $state.raw<ConnectionForm>();
  let removing = $state.raw<api.ConnectionEntry>();
  let finding = $state<'discover' | 'import'>();
  let addingDemo = $state(false);

  async function addDemo() {
    addingDemo = true;
    await toasts.attempt(async () => {
      navigation.connection = await AddDemo();
      await workspace.refresh();
    });
    addingDemo = false;
  }
</script>

<Page title={t('page.connections')}>
  {#snippet tools()}
    <span class="grow"></span>
    <Button label={t('connections.discover')} icon={Radar} onclick={() => (finding = 'discover')} />
    <Button label={t('connections.add')} icon={Plus} look="primary" onclick={() => (editing = new ConnectionForm())} />
    <Menu
      label={t('common.more')}
      items={[
        { label: t('connections.import'), icon: Upload, action: () => (finding = 'import') },
        { label: t('connections.demo'), icon: Store, action: addDemo },
      ]}
    />
  {/snippet}
  {#if workspace.current}
    {const current = $derived(workspace.current)}
    <div class="pane list" style:--rows={workspace.connections.length}>
      <DataGrid
        label={t('page.connections')}
        items={workspace.connections}
        columns={[
          { name: 'name', label: t('common.name'), flex: '4' },
          { name: 'engine', label: t('connection.engine'), flex: '0 0 120px' },
          { name: 'address', label: t('connection.address'), flex: '4' },
          { name: 'description', label: t('connection.description'), flex: '4', from: 980 },
          { name: 'rules', label: t('permissions.rules'), flex: '0 0 104px', number: true },
        ]}
        isSelected={(entry) => entry === current}
        onselect={(entry) => (navigation.connection = entry.connection.name)}
        onopen={(entry) => (editing = new ConnectionForm(entry.connection))}
        ondelete={(entry) => (removing = entry)}
      >
        {#snippet cell({ connection, address, rules }, column)}
          {#if column === 'name'}<ConnectionName {...connection} />
          {:else if column === 'engine'}{workspace.engine(connection.engine).title}
          {:else if column === 'address'}<span class="mono" title={address}>{address}</span>
          {:else if column === 'description'}<span class="muted">{connection.description}</span>
          {:else if rules > 0}{formatNumber(rules)}
          {:else}<Badge label={t('connections.noRules')} icon={Lock} tone="wait" />{/if}
        {/snippet}
      </DataGrid>
    </div>
    {#key `${current.connection.id} ${current.connection.revision}`}
      <Summary
        entry={current}
        onedit={() => (editing = new ConnectionForm(current.connection))}
        onremove={() => (removing = current)}
      />
    {/key}
  {:else}
    <Empty icon={Database} title={t('connections.empty')} text={t('connections.emptyText')}>
      <Button
        label={t('connections.add')}
        icon={Plus}
        look="primary"
        onclick={() => (editing = new ConnectionForm())}
      />
      <Button label={t('connections.import')} icon={Upload} onclick={() => (finding = 'import')} />
      <Button label={t('connections.demo')} icon={Store} busy={addingDemo} onclick={addDemo} />
    </Empty>
  {/if}
</Page>

{#if editing}
  <ConnectionDialog form={editing} onclose={() => (editing = undefined)} />
{/if}
{#if finding === 'import'}<ImportDialog onclose={() => (finding = undefined)} />{/if}
{#if finding === 'discover'}
  <DiscoverDialog onchoose={(form) => (editing = form)} onclose={() => (finding = undefined)} />
{/if}
{#if removing}
  {const { name } = $derived(removing.connection)}
  <ActionDialog
    title={t('connections.removeTitle', { name })}
    label={t('common.remove')}
    danger
    width={440}
    action={() => RemoveConnection(name)}
    onclose={() => (removing = undefined)}
  >
    <p>{t('connections.removeText')}</p>
  </ActionDialog>
{/if}

<style>
  .list {
    flex: 0 1 max(180px, (var(--rows) + 2) * 30px);
  }
</style>
