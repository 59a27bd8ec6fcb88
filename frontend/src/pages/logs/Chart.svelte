<script lang="ts">
  import type { api } from '../../lib/api';
  import { formatMoment, formatNumber, t } from '../../lib/i18n.svelte';
  import { familyNames, familyOf } from './filter.svelte';

  let { buckets }: { buckets: api.LogBucket[] } = $props();

  const bars = $derived(
    buckets.map(({ start, outcomes }) => {
      const counts = { ok: 0, denied: 0, failed: 0 };
      for (const [outcome, count] of Object.entries(outcomes)) {
        if (outcome !== 'intent') counts[familyOf(outcome)] += count; // its outcome is a record of its own
      }
      return { start, counts, total: counts.ok + counts.denied + counts.failed };
    }),
  );
  const tallest = $derived(Math.max(1, ...bars.map((bar) => bar.total)));
  const describe = ({ start, counts }: (typeof bars)[number]) =>
    [
      formatMoment(start),
      ...familyNames.map((name) => `${t(`logs.family.${name}`)}: ${formatNumber(counts[name])}`),
    ].join('\n');
</script>

<div class="chart">
  <div class="grow">
    <div class="bars" role="img" aria-label={t('logs.chart')}>
      {#each bars as bar, index (index)}
        <div class="column" title={describe(bar)}>
          {#each familyNames.filter((name) => bar.counts[name] > 0) as name (name)}
            <div style:height="{(100 * bar.counts[name]) / tallest}%" style:background="var(--chart-{name})"></div>
          {/each}
        </div>
      {/each}
    </div>
    <p class="axis muted"><span>{bars[0] && formatMoment(bars[0].start)}</span><span>{t('logs.now')}</span></p>
  </div>
  <dl class="small">
    {#each familyNames as name (name)}
      <dt class="row muted"><i style:background="var(--chart-{name})"></i>{t(`logs.family.${name}`)}</dt>
      <dd class="number">{bars[0] && formatNumber(bars.reduce((sum, bar) => sum + bar.counts[name], 0))}</dd>
    {/each}
  </dl>
</div>

<style>
  .chart {
    display: flex;
    flex: none;
    gap: 20px;
    height: 72px;
    padding: 8px 12px 0;
    border-bottom: 1px solid var(--line);
  }
  .bars {
    display: flex;
    gap: 2px;
    height: 43px;
    border-bottom: 1px solid var(--edge);
  }
  .column {
    display: flex;
    flex: 1;
    flex-direction: column-reverse;
  }
  .column:hover {
    background: var(--hover);
  }
  .column > div {
    min-height: 2px;
  }
  .column > div:last-child {
    border-radius: 2px 2px 0 0;
  }
  .axis {
    display: flex;
    justify-content: space-between;
    padding-top: 2px;
    font-size: 11px;
  }
  dl {
    display: grid;
    grid-template-columns: auto minmax(24px, auto);
    gap: 1px 10px;
    align-content: start;
  }
  i {
    width: 8px;
    height: 8px;
    border-radius: 2px;
  }
</style>
