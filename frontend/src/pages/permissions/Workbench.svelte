<script lang="ts">
  import { untrack } from 'svelte';
  import { MediaQuery } from 'svelte/reactivity';
  import type { api } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { navigation } from '../../lib/navigation.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import Button from '../../ui/Button.svelte';
  import { paint } from '../../ui/colours';
  import { ScanSearch } from '../../ui/icons';
  import Notice from '../../ui/Notice.svelte';
  import Page from '../../ui/Page.svelte';
  import SelectField from '../../ui/SelectField.svelte';
  import Tabs from '../../ui/Tabs.svelte';
  import Tag from '../../ui/Tag.svelte';
  import Checker from './Checker.svelte';
  import { Explorer } from './explorer.svelte';
  import HeldBadge from './HeldBadge.svelte';
  import Inspector from './Inspector.svelte';
  import ReviewPane from './ReviewPane.svelte';
  import RuleDialog from './RuleDialog.svelte';
  import RuleTable from './RuleTable.svelte';
  import ScanDialog from './ScanDialog.svelte';
  import TreePane from './TreePane.svelte';

  let { entry }: { entry: api.ConnectionEntry } = $props();
  const name = $derived(entry.connection.name);
  const explorer = new Explorer(
    untrack(() => entry.connection.id),
    () => name,
  );
  // A tall window has room for the rules at all times; in a low one they are a tab.
  const tall = new MediaQuery('min-height: 880px');
  let chosenTab = $state<'rules' | 'selection' | 'check' | 'review'>(
    untrack(() => entry.held) > 0 ? 'review' : 'rules',
  );
  const tabs = $derived<(typeof chosenTab)[]>(
    tall.current ? ['selection', 'check', 'review'] : ['rules', 'selection', 'check', 'review'],
  );
  const shownTab = $derived(tabs.includes(chosenTab) ? chosenTab : 'selection');
  let sql = $state('');
  let editing = $state.raw<api.Rule | 'new'>();
  let scanning = $state(false);
  const roles = $derived([...new Set([...workspace.roles, explorer.role])].filter(Boolean));
</script>

<Page title={t('page.permissions')}>
  {#snippet tools()}
    <div class="connection row" style:--colour={paint(entry.connection.colour)}>
      <SelectField
        bare
        label={t('common.connection')}
        bind:value={() => name, (chosen) => (navigation.connection = chosen)}
        options={workspace.connections.map(({ connection: { name }, held }) => [
          name,
          held > 0 && name !== entry.connection.name ? `${name} · ${t('review.count', { count: held })}` : name,
        ])}
      />
    </div>
    <Tag tag={entry.connection.tag} />
    <span class="grow"></span>
    <SelectField
      bare
      label={t('common.role')}
      bind:value={explorer.role}
      options={[
        ['', t('permissions.everybody')],
        ...roles.map((role): [string, string] => [role, t('permissions.asRole', { role })]),
      ]}
    />
    <Button label={t('scan.button')} icon={ScanSearch} onclick={() => (scanning = true)} />
  {/snippet}
  {#if explorer.role && workspace.isUnknownRole(explorer.role)}
    <div class="padded">
      <Notice tone="wait" headline={t('roles.unknown', { roles: explorer.role })} details={[t('allow.firstRule')]} />
    </div>
  {/if}
  <div class="sides">
    <TreePane {explorer} onselect={() => (chosenTab = 'selection')} />
    <div class="pane">
      <Tabs
        label={t('page.permissions')}
        bind:value={() => shownTab, (chosen) => (chosenTab = chosen)}
        tabs={tabs.map((name) => [name, t(`permissions.${name}`)])}
      >
        {#snippet tab(name, label)}{label}{#if name === 'review'}<HeldBadge count={entry.held} />{/if}{/snippet}
        {#if shownTab === 'rules'}<RuleTable {explorer} onedit={(rule) => (editing = rule)} />
        {:else if shownTab === 'selection'}<Inspector {explorer} onreview={() => (chosenTab = 'review')} />
        {:else if shownTab === 'review'}<ReviewPane {explorer} />
        {:else}<Checker {explorer} bind:sql />{/if}
      </Tabs>
      {#if tall.current}<section class="rules pane" aria-label={t('permissions.rules')}>
          <RuleTable {explorer} onedit={(rule) => (editing = rule)} />
        </section>{/if}
    </div>
  </div>
</Page>
{#if editing}
  <RuleDialog {explorer} saved={editing === 'new' ? undefined : editing} onclose={() => (editing = undefined)} />
{/if}
{#if scanning}<ScanDialog connection={name} role={explorer.role} onclose={() => (scanning = false)} />{/if}

<style>
  .sides {
    display: grid;
    flex: 1;
    grid-template: minmax(0, 1fr) / clamp(300px, 38%, 560px) minmax(0, 1fr);
    min-height: 0;
  }
  .rules {
    flex: 0 0 42%;
    border-top: 1px solid var(--edge);
  }
  .connection {
    position: relative;
  }
  .connection::before {
    position: absolute;
    left: 10px;
    width: 9px;
    height: 9px;
    content: '';
    background: var(--colour);
    border-radius: 50%;
  }
  .connection :global(select) {
    padding-left: 26px;
    font-weight: 600;
  }
</style>
