<script lang="ts">
  import { Search } from './icons';

  let { label, value = $bindable() }: { label: string; value: string } = $props();
</script>

<div class="search grow muted">
  <Search />
  <input type="search" aria-label={label} placeholder={label} spellcheck="false" bind:value />
</div>

<style>
  .search {
    position: relative;
    min-width: 90px;
  }
  .search :global(svg) {
    position: absolute;
    top: 7px;
    left: 8px;
  }
  input {
    appearance: none;
    width: 100%;
    padding-left: 28px;
    color: var(--text);
    text-overflow: ellipsis;
  }
</style>
