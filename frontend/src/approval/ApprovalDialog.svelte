<script lang="ts">
  import type { api } from '../lib/api';
  import { isKey, t, term } from '../lib/i18n.svelte';
  import { say } from '../lib/problem';
  import { visible } from '../lib/visible';
  import Badge from '../ui/Badge.svelte';
  import Button from '../ui/Button.svelte';
  import Code from '../ui/Code.svelte';
  import ConnectionName from '../ui/ConnectionName.svelte';
  import Dialog from '../ui/Dialog.svelte';
  import { Clock, TriangleAlert, Undo2 } from '../ui/icons';
  import Notice from '../ui/Notice.svelte';
  import RowsTable from '../ui/RowsTable.svelte';
  import type { ApprovalQueue } from './queue.svelte';

  let { queue, request }: { queue: ApprovalQueue; request: api.Approval } = $props();

  // The dialog appears under the operator's hands, so what they were typing or clicking must pass first.
  const deafFor = 1000;
  const opened = Date.now();
  let now = $state(opened);
  let checked = $state(false);
  let deciding = $state(false);

  $effect(() => {
    const timer = setInterval(() => (now = Date.now()), 250);
    return () => clearInterval(timer);
  });

  const listening = $derived(now - opened >= deafFor && !deciding);
  const seconds = $derived(Math.max(0, Math.ceil((Date.parse(request.expires) - now) / 1000)));
  const clock = $derived(`${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`);
  const headline = $derived.by(() => {
    const key = `approval.asks.${request.tool}`;
    const client = visible(request.client || request.identity).slice(0, 60);
    return t(isKey(key) ? key : 'approval.asks.other', { client, rows: request.rows });
  });
  const { before, after } = $derived(request);
  const rows = $derived(before.length > 0 ? before : after);

  function decide(approved: boolean) {
    if (!listening) return;
    deciding = true;
    void queue.decide(request, approved).then(() => (deciding = false));
  }
</script>

<Dialog title={headline} width={760} urgent onclose={() => (queue.putOff = true)}>
  {#snippet aside()}
    {#if queue.waiting.length > 1}<Badge label={t('approval.more', { count: queue.waiting.length - 1 })} />{/if}
    <span role="timer">
      <Badge icon={Clock} tone={seconds < 60 ? 'bad' : 'wait'} label={t('approval.timeLeft', { clock })} />
    </span>
  {/snippet}

  <dl class="who row wrap">
    <div class="row">
      <dt class="muted">{t('common.connection')}</dt>
      <dd class="clip"><ConnectionName name={request.connection} colour={request.colour} tag={request.tag} /></dd>
    </div>
    <div class="row">
      <dt class="muted">{t('common.identity')}</dt>
      <dd class="mono clip">{visible(request.identity)}</dd>
    </div>
    <div class="row">
      <dt class="muted">{t('common.tool')}</dt>
      <dd class="mono">{request.tool}</dd>
    </div>
  </dl>
  <div class="stack tight">
    <Code label={t('common.statement')} text={request.sql} copy={false} whole />
    {#if request.parameters}
      <dl class="facts mono">
        {#each Object.entries(request.parameters) as [name, value] (name)}
          <dt>:{visible(name)}</dt>
          <dd>{visible(value)}</dd>
        {/each}
      </dl>
    {/if}
  </div>
  {#if request.reasons.length > 0}
    <Notice tone="wait" headline={t('approval.why')} details={request.reasons.map(say)} />
  {/if}
  {#if rows.length > 0}
    <section class="stack tight">
      <h3>{t('approval.sample', { shown: rows.length, rows: request.rows })}</h3>
      <RowsTable
        label={t('approval.sample', { shown: rows.length, rows: request.rows })}
        columns={request.columns}
        {rows}
        after={before.length > 0 ? after : undefined}
        fate={after.length === 0 ? 'removed' : before.length === 0 ? 'added' : undefined}
      />
    </section>
  {/if}
  {#if request.cascades.length > 0}
    <section class="stack tight">
      <h3>{t('approval.cascades')}</h3>
      <div class="framed">
        <table>
          <tbody>
            {#each request.cascades as { table, effect, rows }, index (index)}
              <tr>
                <td class="mono break">{visible(table)}</td>
                <td class={{ bad: effect === 'delete' }}>{term('cascade', effect.replace(' ', '-'))}</td>
                <td class="number">{t('common.rows', { count: rows })}</td>
              </tr>
            {/each}
          </tbody>
        </table>
      </div>
    </section>
  {/if}
  {#if request.noUndo.length > 0}
    <Notice tone="bad" headline={t('approval.noUndo')} details={request.noUndo.map(say)} />
  {/if}

  {#snippet footer()}
    {const cascaded = $derived(request.cascades.reduce((sum, cascade) => sum + cascade.rows, 0))}
    <div class="summary row wrap small">
      {#if request.noUndo.length > 0}
        <strong class="row bad"><TriangleAlert />{t('approval.noUndo')}</strong>
      {:else}
        <span class="row muted"><Undo2 />{t('approval.undoable')}</span>
      {/if}
      {#if cascaded > 0}<strong class="row wait">
          <TriangleAlert />{t('approval.cascaded', { count: cascaded })}
        </strong>{/if}
    </div>
    <label class="row grow"><input type="checkbox" disabled={!listening} bind:checked />{t('approval.checked')}</label>
    <Button label={t('approval.later')} look="quiet" onclick={() => (queue.putOff = true)} />
    <Button label={t('approval.approve')} look="danger" disabled={!checked} onclick={() => decide(true)} />
    <Button label={t('approval.deny')} look="primary" data-autofocus onclick={() => decide(false)} />
  {/snippet}
</Dialog>

<style>
  .who {
    gap: 4px 24px;
  }
  .who,
  .who > div {
    align-items: baseline;
  }
  .summary {
    flex-basis: 100%;
    gap: 4px 20px;
  }
</style>
