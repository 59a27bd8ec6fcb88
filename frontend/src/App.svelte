<script lang="ts">
  import { MediaQuery } from 'svelte/reactivity';
  import ApprovalDialog from './approval/ApprovalDialog.svelte';
  import { ApprovalQueue } from './approval/queue.svelte';
  import { navigation, pages } from './lib/navigation.svelte';
  import { preferences } from './lib/preferences.svelte';
  import { vaultQuestion } from './lib/vault.svelte';
  import { workspace } from './lib/workspace.svelte';
  import About from './pages/About.svelte';
  import Connections from './pages/Connections.svelte';
  import Help from './pages/Help.svelte';
  import Legal from './pages/Legal.svelte';
  import Logs from './pages/Logs.svelte';
  import Permissions from './pages/Permissions.svelte';
  import Settings from './pages/Settings.svelte';
  import FirstSteps from './shell/FirstSteps.svelte';
  import Sidebar from './shell/Sidebar.svelte';
  import StatusBar from './shell/StatusBar.svelte';
  import Unopened from './shell/Unopened.svelte';
  import VaultPrompt from './shell/VaultPrompt.svelte';
  import Toasts from './ui/Toasts.svelte';

  const views = {
    connections: Connections,
    permissions: Permissions,
    logs: Logs,
    settings: Settings,
    legal: Legal,
    help: Help,
    about: About,
  };
  const View = $derived(views[navigation.page]);
  const needsStores = $derived(pages.indexOf(navigation.page) < pages.indexOf('legal'));
  const approvals = new ApprovalQueue();
  const systemIsDark = new MediaQuery('prefers-color-scheme: dark');

  $effect.pre(() => {
    document.documentElement.dataset.theme = preferences.current.theme || (systemIsDark.current ? 'dark' : 'light');
  });

  function onkeydown(event: KeyboardEvent) {
    if (!(event.ctrlKey || event.metaKey) || event.altKey || document.querySelector('[role="dialog"]')) return;
    // By position, so that it also works where the digits need Shift.
    const page = pages[Number(event.code.replace('Digit', '')) - 1];
    if (page) navigation.go(page);
    else if (event.key === 'f') document.querySelector<HTMLElement>('input[type="search"]')?.focus();
    else return;
    event.preventDefault();
  }
</script>

<svelte:window {onkeydown} />

<div class="window">
  <Sidebar />
  <main class="pane">
    {#if workspace.overview.problem && needsStores}
      <Unopened problem={workspace.overview.problem} />
    {:else}
      <View />
      {#if needsStores && !preferences.current.guideDone && !workspace.sample}<FirstSteps />{/if}
    {/if}
  </main>
  <StatusBar {approvals} />
</div>
<Toasts />
{#if vaultQuestion.answer}<VaultPrompt answer={vaultQuestion.answer} />{/if}
{#if approvals.current && !approvals.putOff}
  {#key approvals.current.id}<ApprovalDialog queue={approvals} request={approvals.current} />{/key}
{/if}

<style>
  .window {
    display: grid;
    grid-template: minmax(0, 1fr) auto / auto minmax(0, 1fr);
    height: 100%;
  }
</style>
