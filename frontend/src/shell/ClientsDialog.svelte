<script lang="ts">
  import type { api } from '../lib/api';
  import { formatMoment, formatNumber, t } from '../lib/i18n.svelte';
  import { visible } from '../lib/visible';
  import Button from '../ui/Button.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import Empty from '../ui/Empty.svelte';
  import { Plug } from '../ui/icons';

  let { clients, onclose }: { clients: api.AttachedClient[]; onclose: () => void } = $props();
</script>

<Dialog title={t('server.attached')} width={680} {onclose}>
  {#if clients.length > 0}
    <div class="framed">
      <table>
        <thead>
          <tr>
            <th>{t('logs.client')}</th>
            <th>{t('common.identity')}</th>
            <th>{t('common.role')}</th>
            <th>{t('server.since')}</th>
            <th class="number">{t('server.calls')}</th>
          </tr>
        </thead>
        <tbody>
          {#each clients as { name, identity, role, since, calls }, index (index)}
            <tr>
              <td class="break">{visible(name)}</td>
              <td class="mono break">{identity}</td>
              <td class={['break', { muted: !role }]}>{role || t('common.none')}</td>
              <td>{formatMoment(since)}</td>
              <td class="number">{formatNumber(calls)}</td>
            </tr>
          {/each}
        </tbody>
      </table>
    </div>
  {:else}
    <Empty icon={Plug} title={t('server.clients', { count: 0 })} text={t('server.noClients')} />
  {/if}
  {#snippet footer()}<Button label={t('common.close')} data-autofocus onclick={onclose} />{/snippet}
</Dialog>
