<script lang="ts" module>
  export interface Column<Name> {
    name: Name;
    label: string;
    /** A CSS flex value. */
    flex: string;
    number?: boolean;
    /** The column is left out when the grid is narrower than this. */
    from?: number;
  }
</script>

<script lang="ts" generics="Item, Name extends string">
  import type { Snippet } from 'svelte';
  import VirtualList from './VirtualList.svelte';

  interface Props {
    label: string;
    items: readonly Item[];
    columns: Column<Name>[];
    isSelected: (item: Item) => boolean;
    onselect: (item: Item) => void;
    /** Enter or a double click. */
    onopen?: (item: Item) => void;
    ondelete?: (item: Item) => void;
    onnearend?: () => void;
    /** An item with a caption is the heading of a group. */
    caption?: (item: Item) => string | undefined;
    cell: Snippet<[Item, Name]>;
  }
  let { label, items, columns, isSelected, onselect, onopen, ondelete, onnearend, caption, cell }: Props = $props();
  let width = $state(0);
  let list = $state<{ keepPlace: (added: number) => void }>();
  const fitting = $derived(columns.filter((column) => width >= (column.from ?? 0)));
  const active = $derived(items.findIndex(isSelected));

  export const keepPlace = (added: number) => list?.keepPlace(added);

  function onkey(event: KeyboardEvent, item: Item) {
    const action = { Enter: onopen, Delete: ondelete, Backspace: ondelete }[event.key];
    if (!action) return;
    event.preventDefault();
    action(item);
  }
</script>

<div class="pane" bind:clientWidth={width}>
  <VirtualList
    bind:this={list}
    role="grid"
    aria-label={label}
    aria-rowcount={items.length + 1}
    {items}
    {active}
    {onkey}
    {onnearend}
    rowHeight={30}
    onmove={onselect}
    rowAttributes={(item, index) => ({
      role: 'row',
      'aria-rowindex': index + 2,
      'aria-selected': index === active,
      ondblclick: () => onopen?.(item),
    })}
  >
    {#snippet heading()}
      {#each fitting as { name, label, flex, number } (name)}
        <div role="columnheader" class={['clip', { number }]} style:flex title={label}>{label}</div>
      {/each}
    {/snippet}
    {#snippet row(item)}
      {#if caption?.(item)}
        <div role="rowheader" class="caption clip">{caption(item)}</div>
      {:else}
        {#each fitting as { name, flex, number } (name)}
          <div role="gridcell" class={['clip', { number }]} style:flex>{@render cell(item, name)}</div>
        {/each}
      {/if}
    {/snippet}
  </VirtualList>
</div>

<style>
  .caption {
    padding-top: 6px;
    font-size: 12px;
    font-weight: 600;
  }
</style>
