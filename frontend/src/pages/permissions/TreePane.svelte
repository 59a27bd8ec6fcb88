<script lang="ts">
  import { t } from '../../lib/i18n.svelte';
  import Button from '../../ui/Button.svelte';
  import Empty from '../../ui/Empty.svelte';
  import { Database, RefreshCw, Search } from '../../ui/icons';
  import Loaded from '../../ui/Loaded.svelte';
  import Problem from '../../ui/Problem.svelte';
  import Scroller from '../../ui/Scroller.svelte';
  import SearchBox from '../../ui/SearchBox.svelte';
  import VirtualList from '../../ui/VirtualList.svelte';
  import type { Explorer } from './explorer.svelte';
  import { canOpen, type Branch } from './tree';
  import TreeLine from './TreeLine.svelte';

  let { explorer, onselect }: { explorer: Explorer; onselect: () => void } = $props();
  let list = $state<{ reveal: (index: number) => void }>();
  let width = $state(0);
  const { catalogue } = $derived(explorer);

  function onmove(branch: Branch, event: KeyboardEvent | MouseEvent) {
    const adds = event.ctrlKey || event.metaKey;
    if (adds && event instanceof KeyboardEvent) explorer.activeKey = branch.key;
    else explorer.select(branch, event.shiftKey ? 'range' : adds ? 'toggle' : 'only');
    onselect();
  }

  function onkey(event: KeyboardEvent, branch: Branch) {
    const open = explorer.isOpen(branch);
    if (event.key === ' ') explorer.select(branch, 'toggle');
    else if (event.key === 'Enter') explorer.setOpen(branch, !open);
    else if (event.key === 'ArrowRight') explorer.setOpen(branch, true);
    else if (event.key !== 'ArrowLeft') return;
    else if (open) explorer.setOpen(branch, false);
    else if (branch.parent) {
      explorer.select(branch.parent);
      list?.reveal(explorer.lines.indexOf(branch.parent));
    }
    event.preventDefault();
  }
</script>

<section class="pane" aria-label={t('tree.label')} bind:clientWidth={width}>
  <div class="bar">
    <SearchBox label={t('tree.search')} bind:value={explorer.search} />
    <Button label={t('tree.reload')} icon={RefreshCw} look="quiet" compact onclick={() => explorer.reload()} />
  </div>
  {#if catalogue.problem && !catalogue.busy}
    <Scroller label={t('tree.label')} class="scroll stack padded">
      <Problem problem={catalogue.problem} />
      <p class="muted">{t('tree.unreachable')}</p>
    </Scroller>
  {:else}
    <Loaded task={catalogue}>
      {#if explorer.lines.length > 0}
        <VirtualList
          bind:this={list}
          role="tree"
          aria-label={t('tree.label')}
          aria-multiselectable="true"
          items={explorer.lines}
          rowHeight={26}
          active={explorer.lines.findIndex((line) => line.key === explorer.activeKey)}
          {onmove}
          {onkey}
          rowAttributes={(branch) => ({
            role: 'treeitem',
            'aria-level': branch.depth + 1,
            'aria-selected': explorer.selectedKeys.has(branch.key),
            'aria-expanded': canOpen(branch) ? explorer.isOpen(branch) : undefined,
            ondblclick: () => explorer.setOpen(branch, !explorer.isOpen(branch)),
          })}
        >
          {#snippet row(branch)}<TreeLine {explorer} {branch} narrow={width < 440} />{/snippet}
        </VirtualList>
      {:else if explorer.search}
        <Empty icon={Search} title={t('common.noMatches')} />
      {:else}
        <Empty icon={Database} title={t('tree.empty')} />
      {/if}
    </Loaded>
  {/if}
</section>

<style>
  section {
    --row-gap: 6px;
    border-right: 1px solid var(--line);
  }
  .bar {
    height: 36px;
    padding: 0 4px;
    gap: 2px;
  }
  .bar :global(input) {
    border-color: transparent;
  }
</style>
