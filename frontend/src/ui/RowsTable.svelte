<!-- A few rows of a database. With `after`, each changed cell shows its old and its new value. -->
<script lang="ts">
  import Cell from './Cell.svelte';
  import { ArrowRight, VenetianMask } from './icons';
  import Scroller from './Scroller.svelte';
  import { visible } from '../lib/visible';

  type Rows = (string | null)[][];
  interface Props {
    label: string;
    columns: string[];
    rows: Rows;
    after?: Rows;
    fate?: 'removed' | 'added';
    masked?: string[];
    /** A column to bring into view. */
    focus?: string;
  }
  let { label, columns, rows, after, fate, masked = [], focus }: Props = $props();

  const differs = (row: number, column: number) => !!after?.[row] && after[row][column] !== rows[row]?.[column];
  // What changes comes right after the first column, so that it is never out of sight in a wide table.
  const order = $derived.by(() => {
    const leads = (column: number) =>
      column === 0 || columns[column] === focus || rows.some((_, row) => differs(row, column));
    return [...columns.keys()].sort((a, b) => Number(leads(b)) - Number(leads(a)));
  });
</script>

<Scroller {label} class="framed">
  <table class="mono">
    <thead>
      <tr>
        {#if fate}<td class="sign heading"></td>{/if}
        {#each order as column (column)}
          {const name = $derived(columns[column] ?? '')}
          <th scope="col">
            <span class="row">
              {visible(name)}{#if masked.includes(name)}<VenetianMask class="wait" />{/if}
            </span>
          </th>
        {/each}
      </tr>
    </thead>
    <tbody>
      {#each rows as values, row (row)}
        <tr class={fate}>
          {#if fate}<td class="sign">{fate === 'removed' ? '−' : '+'}</td>{/if}
          {#each order as column (column)}
            <td>
              {#if differs(row, column)}
                <span class="row">
                  <del class="clip"><Cell value={values[column]} /></del>
                  <ArrowRight class="muted" />
                  <ins class="clip"><Cell value={after?.[row]?.[column]} /></ins>
                </span>
              {:else}
                <div class="clip"><Cell value={values[column]} /></div>
              {/if}
            </td>
          {/each}
        </tr>
      {/each}
    </tbody>
  </table>
</Scroller>

<style>
  th,
  td {
    padding: 4px 10px;
    white-space: nowrap;
  }
  .clip {
    max-width: 260px;
  }
  .sign {
    width: 1%;
    padding-right: 0;
    font-weight: 700;
  }
  .heading {
    background: var(--sunken);
  }
  del,
  ins {
    flex: none;
    padding: 0 4px;
    border-radius: 3px;
  }
  ins {
    text-decoration: none;
  }
  .removed,
  del {
    background: var(--bad-soft);
  }
  .added,
  ins {
    background: var(--good-soft);
  }
  .removed .sign,
  del {
    color: var(--bad);
  }
  .added .sign,
  ins {
    color: var(--good);
  }
</style>
