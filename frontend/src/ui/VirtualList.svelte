<!-- Draws only the rows in view. The list keeps the focus, and the arrow keys move through its rows. -->
<script lang="ts" generics="Item">
  import type { Snippet } from 'svelte';
  import type { HTMLAttributes } from 'svelte/elements';

  interface Props extends Omit<HTMLAttributes<HTMLElement>, 'children' | 'onkeydown'> {
    items: readonly Item[];
    rowHeight: number;
    /** The index of the current row, or -1. */
    active: number;
    onmove: (item: Item, event: KeyboardEvent | MouseEvent) => void;
    onkey?: (event: KeyboardEvent, item: Item) => void;
    onnearend?: () => void;
    rowAttributes: (item: Item, index: number) => HTMLAttributes<HTMLElement>;
    /** Stays above the rows, and is as high as one. */
    heading?: Snippet;
    row: Snippet<[Item]>;
  }
  let { items, rowHeight, active, onmove, onkey, onnearend, rowAttributes, heading, row, ...rest }: Props = $props();

  const margin = 8;
  const id = $props.id();
  let viewport = $state<HTMLElement>();
  let top = $state(0);
  let height = $state(0);

  const perPage = $derived(Math.max(1, Math.floor(height / rowHeight) - (heading ? 1 : 0)));
  const first = $derived(Math.max(0, Math.min(Math.floor(top / rowHeight), items.length - perPage) - margin));
  const shown = $derived(items.slice(first, first + perPage + 2 * margin));

  $effect(() => {
    if (items.length > 0 && first + 3 * perPage >= items.length) onnearend?.();
  });

  /** Scrolls just far enough to show a row. */
  export function reveal(index: number) {
    if (!viewport) return;
    const lowest = (index + (heading ? 2 : 1)) * rowHeight - height;
    top = viewport.scrollTop = Math.max(lowest, Math.min(viewport.scrollTop, index * rowHeight));
  }

  /** Keeps the same rows in view after others were added above them, unless the list is at its top. */
  export function keepPlace(added: number) {
    if (viewport && viewport.scrollTop > 0) top = viewport.scrollTop += added * rowHeight;
  }

  function onkeydown(event: KeyboardEvent) {
    const moves: Record<string, number> = {
      ArrowDown: active + 1,
      ArrowUp: active - 1,
      PageDown: active + perPage,
      PageUp: active - perPage,
      Home: 0,
      End: items.length - 1,
    };
    const move = moves[event.key];
    const index = move === undefined ? active : Math.max(0, Math.min(move, items.length - 1));
    const item = items[index];
    if (item === undefined || event.target !== viewport) return;
    if (move === undefined) return onkey?.(event, item);
    event.preventDefault();
    reveal(index);
    onmove(item, event);
  }
</script>

<!-- svelte-ignore a11y_no_noninteractive_tabindex -->
<div
  {...rest}
  class="list scroll"
  style:--row-height="{rowHeight}px"
  tabindex="0"
  aria-activedescendant={active >= first && active < first + shown.length ? `${id}-${active}` : undefined}
  bind:this={viewport}
  bind:clientHeight={height}
  onscroll={(event) => (top = event.currentTarget.scrollTop)}
  {onkeydown}
>
  {#if heading}<div class="line heading" role="row" aria-rowindex={1}>{@render heading()}</div>{/if}
  <div role="presentation" style:height="{items.length * rowHeight}px" style:padding-top="{first * rowHeight}px">
    {#each shown as item, offset (first + offset)}
      {const index = $derived(first + offset)}
      <div
        id="{id}-{index}"
        class={['line', { active: index === active }]}
        {...rowAttributes(item, index)}
        onclick={(event) => onmove(item, event)}
      >
        {@render row(item)}
      </div>
    {/each}
  </div>
</div>

<style>
  .list {
    overflow-x: hidden;
    overflow-anchor: none;
  }
  .list[aria-activedescendant]:focus-visible {
    outline: none;
  }
  .line {
    position: relative;
    display: flex;
    align-items: center;
    gap: var(--row-gap, 12px);
    height: var(--row-height);
    padding: 0 12px;
  }
  .line[role='row'] {
    border-bottom: 1px solid var(--line);
  }
  .line:hover {
    background: var(--sunken);
  }
  .line[aria-selected='true'] {
    background: var(--selected);
  }
  .list:focus-visible .active {
    outline: 2px solid var(--accent);
    outline-offset: -2px;
  }
  .heading {
    position: sticky;
    top: 0;
    z-index: 1;
    font-size: 12px;
    font-weight: 500;
    color: var(--muted);
    background: var(--sunken);
  }
</style>
