<script lang="ts">
  import type { Icon } from './icons';

  interface Props {
    label: string;
    tone?: 'good' | 'bad' | 'wait' | 'muted';
    icon?: Icon;
    /** Drawn as an outline: for what is inherited, not set here. */
    hollow?: boolean;
    title?: string;
  }
  let { label, tone = 'muted', icon: Glyph, hollow = false, title = label }: Props = $props();
</script>

<span class={['badge', tone, { hollow }]} {title}>
  {#if Glyph}<Glyph />{/if}<span class="clip">{label}</span>
</span>

<style>
  .badge {
    display: inline-flex;
    align-items: center;
    gap: 4px;
    min-width: 0;
    max-width: 100%;
    height: 19px;
    padding: 0 6px;
    font: 500 11px/17px var(--sans);
    vertical-align: middle;
    background: var(--hover);
    border: 1px solid transparent;
    border-radius: 4px;
  }
  .badge :global(svg.lucide) {
    width: 11px;
    height: 11px;
    stroke-width: 2.4;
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
  .hollow {
    font-weight: 400;
    background: none;
    border: 1px solid var(--edge);
  }
</style>
