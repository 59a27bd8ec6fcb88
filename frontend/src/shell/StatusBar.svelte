<script lang="ts">
  import { ServerStatus, StartServer, StopServer, type api } from '../lib/api';
  import type { ApprovalQueue } from '../approval/queue.svelte';
  import { t } from '../lib/i18n.svelte';
  import { navigation } from '../lib/navigation.svelte';
  import { preferences } from '../lib/preferences.svelte';
  import { toasts } from '../lib/toasts.svelte';
  import { visible } from '../lib/visible';
  import { workspace } from '../lib/workspace.svelte';
  import CopyButton from '../ui/CopyButton.svelte';
  import { Clock, FlaskConical, Play, Plug, Square } from '../ui/icons';
  import ClientsDialog from './ClientsDialog.svelte';

  let { approvals }: { approvals: ApprovalQueue } = $props();
  let status = $state.raw<api.ServerStatus>({ url: '', clients: [] });
  let listing = $state(false);
  const names = $derived([...new Set(status.clients.map((client) => visible(client.name)))].join(', '));

  const refresh = async () => (status = await ServerStatus());
  $effect(() => {
    void refresh();
    const timer = setInterval(refresh, 2000);
    return () => clearInterval(timer);
  });

  async function toggle() {
    await (status.url ? StopServer() : StartServer(preferences.current.listen));
    await refresh();
  }
</script>

<footer class="row small">
  <span class={['light', { on: status.url }]}></span>
  {#if status.url}
    <code class="address">{status.url}</code><CopyButton text={status.url} />
  {:else}
    <span class="muted clip">{t('server.off')}</span>
  {/if}
  <button class="row" onclick={() => toasts.attempt(toggle)}>
    {#if status.url}<Square />{t('server.stop')}{:else}<Play />{t('server.start')}{/if}
  </button>
  <span class="grow"></span>
  {#if workspace.sample}
    <button class="row wait" onclick={() => navigation.goToSettings('general')}>
      <FlaskConical />{t('settings.sample')}
    </button>
  {/if}
  {#if approvals.waiting.length > 0}
    <button class="row wait" onclick={() => (approvals.putOff = false)}>
      <Clock />{t('approval.waiting', { count: approvals.waiting.length })}
    </button>
  {/if}
  <button class="row clients" onclick={() => (listing = true)}>
    <Plug class={names ? 'good' : 'muted'} />
    <span class="clip">
      {t('server.clients', { count: status.clients.length })}<span class="muted">{names && ` · ${names}`}</span>
    </span>
  </button>
</footer>
{#if listing}<ClientsDialog clients={status.clients} onclose={() => (listing = false)} />{/if}

<style>
  footer {
    grid-column: 1 / -1;
    gap: 6px;
    height: 29px;
    padding: 0 6px 0 20px;
    background: var(--side);
    border-top: 1px solid var(--line);
  }
  footer :global(svg.lucide) {
    width: 12px;
    height: 12px;
  }
  footer :global(button.compact) {
    height: 24px;
  }
  .light {
    flex: none;
    width: 8px;
    height: 8px;
    margin-right: 2px;
    border: 1.5px solid var(--muted);
    border-radius: 50%;
  }
  .light.on {
    background: var(--chart-ok);
    border: 0;
  }
  .address {
    font-size: 11px;
    white-space: nowrap;
  }
  button {
    flex: none;
    gap: 5px;
    height: 24px;
    padding: 0 8px;
    white-space: nowrap;
    border-radius: 4px;
  }
  button:hover {
    background: var(--hover);
  }
  button.wait {
    font-weight: 500;
    background: var(--wait-soft);
  }
  .clients {
    flex: 0 1 auto;
    max-width: 420px;
  }
</style>
