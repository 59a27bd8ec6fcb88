<script lang="ts">
  import type { api } from '../../lib/api';
  import { formatMoment, formatNumber, t } from '../../lib/i18n.svelte';
  import { visible } from '../../lib/visible';
  import { workspace } from '../../lib/workspace.svelte';
  import Button from '../../ui/Button.svelte';
  import Code from '../../ui/Code.svelte';
  import { LockOpen, Undo2, X } from '../../ui/icons';
  import Scroller from '../../ui/Scroller.svelte';
  import Reached from '../permissions/Reached.svelte';
  import AllowDialog from './AllowDialog.svelte';
  import Outcome from './Outcome.svelte';
  import UndoDialog from './UndoDialog.svelte';

  let { record, outcome, onclose }: { record: api.LogRecord; outcome: string; onclose: () => void } = $props();
  let dialog = $state<'allow' | 'undo'>();
  const connected = $derived(!!workspace.find(record.connection));
  const facts = $derived([
    [t('logs.time'), formatMoment(record.time)],
    [t('logs.client'), record.client],
    [t('common.identity'), record.identity],
    [t('common.role'), record.role],
    [t('logs.rows'), record.rows ? formatNumber(record.rows) : ''],
    [t('logs.duration'), record.duration ? t('logs.milliseconds', { value: formatNumber(record.duration) }) : ''],
    [t('logs.record'), String(record.id)],
  ]);
</script>

<section aria-label={t('logs.details')}>
  <div class="bar">
    <h2 class="mono clip">{visible(record.tool)}</h2>
    <Outcome {outcome} />
    <span class="grow"></span>
    <Button label={t('common.close')} icon={X} look="quiet" compact onclick={onclose} />
  </div>
  <Scroller label={t('logs.details')} class="scroll stack" style="padding: 12px">
    {#if connected && record.outcome === 'denied'}
      <Button label={t('logs.allow')} icon={LockOpen} look="primary" onclick={() => (dialog = 'allow')} />
    {:else if connected && record.undo > 0}
      <Button label={t('logs.undo')} icon={Undo2} onclick={() => (dialog = 'undo')} />
    {/if}
    {#if record.sql}<Code label={t('common.statement')} text={record.sql} />{/if}
    {#if record.detail}<p class="detail break">{visible(record.detail)}</p>{/if}
    {#if record.objects.length > 0}<Reached objects={record.objects} />{/if}
    <dl class="facts">
      {#each facts as [name, value], index (index)}
        {#if value}<dt>{name}</dt>
          <dd>{visible(value)}</dd>{/if}
      {/each}
    </dl>
  </Scroller>
</section>
{#if dialog === 'allow'}<AllowDialog {record} onclose={() => (dialog = undefined)} />{/if}
{#if dialog === 'undo'}<UndoDialog
    id={record.undo}
    connection={record.connection}
    sql={record.sql}
    onclose={() => (dialog = undefined)}
  />{/if}

<style>
  section {
    display: flex;
    flex: 0 0 clamp(310px, 32%, 520px);
    flex-direction: column;
    min-width: 0;
    border-left: 1px solid var(--line);
  }
  .bar {
    padding: 5px 6px 5px 12px;
  }
  .detail {
    white-space: pre-wrap;
  }
</style>
