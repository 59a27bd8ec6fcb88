<script lang="ts">
  import type { HTMLButtonAttributes } from 'svelte/elements';
  import { LoaderCircle, type Icon } from './icons';

  interface Props extends HTMLButtonAttributes {
    label: string;
    icon?: Icon;
    look?: 'plain' | 'primary' | 'danger' | 'quiet';
    /** Shows the icon alone, with the label as its tooltip. */
    compact?: boolean;
    /** Ignores clicks, but keeps the focus. */
    busy?: boolean;
  }
  let { label, icon: Glyph, look = 'plain', compact = false, busy = false, onclick, ...rest }: Props = $props();
</script>

<button
  type="button"
  aria-label={compact ? label : undefined}
  title={compact ? label : undefined}
  aria-busy={busy}
  {...rest}
  class={[look, { compact }]}
  onclick={(event) => (busy ? event.preventDefault() : onclick?.(event))}
>
  {#if busy}<LoaderCircle class="spin" />{:else if Glyph}<Glyph />{/if}
  {#if !compact}<span class="clip">{label}</span>{/if}
</button>

<style>
  button {
    display: inline-flex;
    flex: none;
    align-items: center;
    justify-content: center;
    gap: 6px;
    min-width: 28px;
    max-width: 100%;
    height: 28px;
    padding: 0 11px;
    font-weight: 500;
    background: var(--raised);
    border: 1px solid var(--edge);
    border-radius: var(--radius);
  }
  button:focus-visible,
  button[data-autofocus]:focus {
    outline: 2px solid var(--accent);
    outline-offset: 1px;
  }
  button:disabled {
    opacity: 0.45;
  }
  .compact {
    width: 28px;
    padding: 0;
  }
  .quiet {
    color: var(--muted);
    background: none;
    border-color: transparent;
  }
  :is(.plain, .quiet):hover:enabled {
    color: var(--text);
    background: var(--hover);
  }
  .primary,
  .danger {
    color: #fff;
    background: var(--accent-fill);
    border-color: transparent;
  }
  .danger {
    background: var(--bad-fill);
  }
  :is(.primary, .danger):hover:enabled {
    filter: brightness(0.92);
  }
</style>
