<script lang="ts">
  import { tick } from 'svelte';
  import { LogChart, LogRecords, LogTools, type api } from '../../lib/api';
  import { formatNumber, formatShortMoment, t, term } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import { visible } from '../../lib/visible';
  import { workspace } from '../../lib/workspace.svelte';
  import Button from '../../ui/Button.svelte';
  import DataGrid from '../../ui/DataGrid.svelte';
  import Empty from '../../ui/Empty.svelte';
  import { LoaderCircle, ScrollText, Search } from '../../ui/icons';
  import Problem from '../../ui/Problem.svelte';
  import SearchBox from '../../ui/SearchBox.svelte';
  import SelectField from '../../ui/SelectField.svelte';
  import Chart from './Chart.svelte';
  import Details from './Details.svelte';
  import { LogFeed } from './feed.svelte';
  import { families, type LogFilter } from './filter.svelte';
  import Outcome from './Outcome.svelte';

  let { filter }: { filter: LogFilter } = $props();
  let grid = $state<{ keepPlace: (added: number) => void }>();
  let selected = $state.raw<api.LogRecord>();

  // As text, so that an equal query does not start the feed again.
  const queryText = $derived(JSON.stringify(filter.query));
  const query = $derived(JSON.parse(queryText) as api.LogQuery);
  const feed = $derived(new LogFeed(query, LogRecords, (added) => void tick().then(() => grid?.keepPlace(added))));
  $effect(() => feed.close.bind(feed));
  $effect(() => {
    void workspace.logChanges;
    void feed.newer();
  });

  // The counts wait for the rows, and then follow them no faster than they can be had.
  let counted = $state(0);
  const chart = watched(async () => (feed.loaded && counted >= 0 ? LogChart(query) : undefined));
  const tools = watched(async () => (feed.loaded && counted >= 0 ? LogTools(query.connection) : undefined));
  $effect(() => {
    const timer = setInterval(() => chart.busy || (counted = workspace.logChanges), 1000);
    return () => clearInterval(timer);
  });

  const followed = $derived(new Set(feed.records.map(({ follows }) => follows)));
  const outcomeOf = (record: api.LogRecord) =>
    record.outcome === 'waiting' && (record.followed || followed.has(record.id)) ? 'waited' : record.outcome;
  const summary = (record: api.LogRecord) =>
    record.sql || record.detail || record.objects.map((object) => object.target.name).join(', ');
</script>

<div class="bar">
  <SearchBox label={t('logs.search')} bind:value={filter.text} />
  <SelectField
    bare
    label={t('logs.outcome')}
    bind:value={filter.outcome}
    options={[
      ['', t('logs.anyOutcome')],
      ...Object.values(families)
        .flat()
        .map((name): [string, string] => [name, term('outcome', name)]),
    ]}
  />
  <SelectField
    bare
    label={t('common.tool')}
    bind:value={filter.tool}
    options={[
      ['', t('logs.anyTool')],
      ...(tools.value ?? [filter.tool]).filter(Boolean).map((name): [string, string] => [name, name]),
    ]}
  />
  <SelectField
    bare
    label={t('logs.time')}
    bind:value={filter.hours}
    options={[
      ['0', t('logs.anyTime')],
      ['1', t('logs.lastHour')],
      ['24', t('logs.lastDay')],
      ['168', t('logs.lastWeek')],
    ]}
  />
</div>
<div class="split" role="presentation" onkeydown={(event) => event.key === 'Escape' && (selected = undefined)}>
  <div class="pane">
    {#if feed.problem}<div class="padded"><Problem problem={feed.problem} /></div>{/if}
    {#if feed.records.length > 0}
      <Chart buckets={chart.value ?? []} />
      <DataGrid
        bind:this={grid}
        label={t('page.logs')}
        items={feed.records}
        columns={[
          { name: 'time', label: t('logs.time'), flex: '0 0 136px' },
          { name: 'outcome', label: t('logs.outcome'), flex: '0 0 124px' },
          { name: 'client', label: t('logs.client'), flex: '0 0 116px', from: 860 },
          { name: 'tool', label: t('common.tool'), flex: '0 1 128px' },
          { name: 'summary', label: t('logs.details'), flex: '1', from: 520 },
          { name: 'rows', label: t('logs.rows'), flex: '0 0 56px', number: true, from: 760 },
          { name: 'duration', label: t('logs.duration'), flex: '0 0 76px', number: true, from: 960 },
        ]}
        isSelected={(record) => record.id === selected?.id}
        onselect={(record) => (selected = record)}
        onnearend={() => feed.older()}
      >
        {#snippet cell(record, column)}
          {#if column === 'time'}<span class="small muted number">{formatShortMoment(record.time)}</span>
          {:else if column === 'outcome'}<Outcome outcome={outcomeOf(record)} />
          {:else if column === 'client'}{visible(record.client)}
          {:else if column === 'tool'}<span class="mono">{visible(record.tool)}</span>
          {:else if column === 'summary'}<span class="mono">{visible(summary(record).slice(0, 300))}</span>
          {:else if column === 'rows'}{record.rows ? formatNumber(record.rows) : ''}
          {:else if record.duration}<span class="muted">
              {t('logs.milliseconds', { value: formatNumber(record.duration) })}
            </span>{/if}
        {/snippet}
      </DataGrid>
    {:else if feed.loaded && filter.narrows}
      <Empty icon={Search} title={t('common.noMatches')}>
        <Button label={t('logs.clear')} onclick={() => filter.clear()} />
      </Empty>
    {:else if feed.loaded}
      <Empty icon={ScrollText} title={t('logs.empty')} text={t('logs.emptyText')} />
    {:else if !feed.problem}
      <LoaderCircle class="spin muted" style="margin: auto" />
    {/if}
  </div>
  {#if selected}{#key selected.id}<Details
        record={selected}
        outcome={outcomeOf(selected)}
        onclose={() => (selected = undefined)}
      />{/key}{/if}
</div>

<style>
  .split {
    display: flex;
    flex: 1;
    min-height: 0;
  }
</style>
