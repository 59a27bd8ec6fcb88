<script lang="ts">
  import type { Snippet } from 'svelte';

  let { title, tools, children }: { title: string; tools?: Snippet; children: Snippet } = $props();
</script>

<header class="row">
  <h1>{title}</h1>
  {@render tools?.()}
</header>
<div class="pane">{@render children()}</div>

<style>
  header {
    flex: none;
    height: 48px;
    padding: 0 12px 0 16px;
    border-bottom: 1px solid var(--line);
  }
  h1 {
    flex: none;
    margin-right: 8px;
  }
</style>
