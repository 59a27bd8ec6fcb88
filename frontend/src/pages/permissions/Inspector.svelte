<script lang="ts">
  import { t, term } from '../../lib/i18n.svelte';
  import { visible } from '../../lib/visible';
  import Button from '../../ui/Button.svelte';
  import Empty from '../../ui/Empty.svelte';
  import { Eye, Table2 } from '../../ui/icons';
  import Notice from '../../ui/Notice.svelte';
  import Problem from '../../ui/Problem.svelte';
  import Scroller from '../../ui/Scroller.svelte';
  import Blockers from './Blockers.svelte';
  import ColumnShield from './ColumnShield.svelte';
  import Decisions from './Decisions.svelte';
  import type { Explorer } from './explorer.svelte';
  import GrantButtons from './GrantButtons.svelte';
  import KindIcon from './KindIcon.svelte';
  import Preview from './Preview.svelte';
  import RowFilter from './RowFilter.svelte';
  import { hasColumns, qualified, targetsOf } from './tree';

  let { explorer, onreview }: { explorer: Explorer; onreview: () => void } = $props();
  const only = $derived(explorer.selected.length === 1 ? explorer.selected[0] : undefined);
  const inspection = $derived(only && explorer.inspection(only));
  const targets = $derived(targetsOf(explorer.selected));

  $effect(() => void (only && explorer.inspect(only)));
</script>

{#if explorer.selected.length === 0}
  <Empty icon={Table2} title={t('inspector.empty')} text={t('inspector.emptyText')} />
{:else}
  <Scroller label={t('permissions.selection')} class="scroll padded stack">
    <div class="stack tight">
      <h2 class="row">
        {#if !only}
          {t('inspector.selected', { count: explorer.selected.length })}
        {:else if only.is === 'folder'}
          <KindIcon type="folder" />{term('kinds', only.type)}<code class="muted break">{visible(only.schema)}</code>
        {:else}
          <KindIcon type={only.is === 'object' ? only.node.type : only.is} />
          <code class="break">
            {visible(
              only.is === 'column'
                ? `${only.node.name}.${only.name}`
                : only.is === 'object'
                  ? qualified(only.node)
                  : only.name,
            )}
          </code>
        {/if}
      </h2>
      {#if only && 'children' in only}
        <p class="muted">{t('tree.granted', { granted: only.granted, total: only.total })} {t('inspector.later')}</p>
      {/if}
    </div>
    {#if targets.length > 0}<GrantButtons {explorer} {targets} />{/if}

    {#if only && 'node' in only && inspection}
      {const { node } = $derived(only)}
      {#if inspection.problem}<Problem problem={inspection.problem} />{/if}
      {const column = $derived(inspection.columns.find(({ name }) => only.is === 'column' && name === only.name))}
      {#if node.held || column?.held}
        <Notice tone="wait" headline={t('review.held')}>
          <Button label={t('permissions.review')} onclick={onreview} />
        </Notice>
      {/if}
      {#if node.needsTrust}<Notice tone="wait" headline={t('trust.system')} />{/if}
      {#key only.key}
        {#if only.is === 'column'}
          {#if column}<ColumnShield {explorer} {node} {column} />{/if}
        {:else}
          {#if node.actions.length > 0 && inspection.blockers.length > 0}<Blockers
              {explorer}
              {node}
              {inspection}
            />{/if}
          <Decisions decisions={inspection.decisions} />
          {#if hasColumns(node)}<RowFilter {explorer} {node} filters={inspection.filters} />{/if}
        {/if}
      {/key}
      {#if hasColumns(node) && node.actions.includes('select') && !inspection.problem && inspection.blockers.length === 0}
        {#if explorer.previewing}
          {#key qualified(node)}<Preview
              {explorer}
              schema={node.schema}
              table={node.name}
              focus={only.is === 'column' ? only.name : undefined}
            />{/key}
        {:else}
          <div><Button label={t('inspector.preview')} icon={Eye} onclick={() => (explorer.previewing = true)} /></div>
        {/if}
      {/if}
    {/if}
  </Scroller>
{/if}

<style>
  h2 code {
    font-size: 13px;
  }
</style>
