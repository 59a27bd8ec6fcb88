<script lang="ts">
  import type { Snippet } from 'svelte';

  let { title, text, children }: { title: string; text?: string; children: Snippet } = $props();
</script>

<section>
  <div class="break">
    <h2>{title}</h2>
    {#if text}<p class="small muted">{text}</p>{/if}
  </div>
  <div class="stack">{@render children()}</div>
</section>

<style>
  section {
    display: grid;
    grid-template-columns: clamp(170px, 27%, 240px) minmax(0, 1fr);
    gap: 24px;
    padding: 16px 0;
  }
  section:not(:first-child) {
    border-top: 1px solid var(--line);
  }
  h2 {
    margin: 4px 0 2px;
    font-size: 13px;
  }
  .stack {
    gap: 10px;
  }
</style>
