<script lang="ts">
  import type { Snippet } from 'svelte';
  import type { Icon } from './icons';

  let {
    icon: Glyph,
    title,
    text,
    children,
  }: { icon: Icon; title: string; text?: string; children?: Snippet } = $props();
</script>

<div class="empty">
  <span class="glyph"><Glyph /></span>
  <h2>{title}</h2>
  {#if text}<p class="muted">{text}</p>{/if}
  {#if children}<div class="row wrap">{@render children()}</div>{/if}
</div>

<style>
  .empty {
    display: flex;
    flex-direction: column;
    align-items: center;
    gap: 6px;
    max-width: min(100%, 520px);
    margin: auto;
    padding: 20px;
    text-align: center;
    overflow-wrap: anywhere;
  }
  .glyph {
    display: grid;
    margin-bottom: 6px;
    padding: 12px;
    color: var(--muted);
    background: var(--hover);
    border-radius: 12px;
  }
  .glyph :global(svg.lucide) {
    width: 22px;
    height: 22px;
    stroke-width: 1.6;
  }
  .row {
    justify-content: center;
    max-width: 100%;
    margin-top: 10px;
  }
</style>
