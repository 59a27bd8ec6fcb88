<script lang="ts">
  import type { Snippet } from 'svelte';
  import { visible } from '../lib/visible';
  import { CircleAlert, CircleCheck, Info, TriangleAlert } from './icons';

  interface Props {
    tone: 'good' | 'bad' | 'wait' | 'muted';
    headline: string;
    details?: string[];
    children?: Snippet;
  }
  let { tone, headline, details = [], children }: Props = $props();
  const Glyph = $derived({ good: CircleCheck, bad: CircleAlert, wait: TriangleAlert, muted: Info }[tone]);
</script>

<div class="notice {tone}" role={tone === 'bad' ? 'alert' : 'status'}>
  <Glyph />
  <div class="grow break">
    <p class={{ headline: tone !== 'muted' }}>{visible(headline)}</p>
    {#each details as detail, index (index)}<p class="detail">{visible(detail)}</p>{/each}
    {#if children}<div class="more row wrap">{@render children()}</div>{/if}
  </div>
</div>

<style>
  .notice {
    display: flex;
    gap: 8px;
    padding: 8px 10px;
    background: var(--hover);
    border-radius: var(--radius);
  }
  .notice > :global(svg) {
    margin-top: 2px;
  }
  .good {
    background: var(--good-soft);
  }
  .bad {
    background: var(--bad-soft);
  }
  .wait {
    background: var(--wait-soft);
  }
  .headline {
    font-weight: 500;
  }
  .detail,
  .more {
    color: var(--text);
  }
  .detail {
    white-space: pre-line;
  }
  .more:not(:has(:global(*))) {
    display: none;
  }
  .more {
    margin-top: 8px;
  }
</style>
