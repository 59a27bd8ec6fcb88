<script lang="ts">
  import { visible } from '../lib/visible';
  import CopyButton from './CopyButton.svelte';
  import Scroller from './Scroller.svelte';

  interface Props {
    label: string;
    text: string;
    copy?: boolean;
    /** Shows every line, so that nothing can hide below a scroll bar of its own. */
    whole?: boolean;
    /** Keeps the lines as they are, and scrolls sideways. */
    unwrapped?: boolean;
  }
  let { label, text, copy = true, whole = false, unwrapped = false }: Props = $props();
</script>

<div class="code">
  <Scroller {label} class="grow" style={whole ? '' : 'max-height: max(190px, 50vh - 90px); overflow: auto'}>
    <pre class={{ unwrapped }}>{visible(text)}</pre>
  </Scroller>
  {#if copy}<span><CopyButton {text} /></span>{/if}
</div>

<style>
  .code {
    display: flex;
    background: var(--sunken);
    border: 1px solid var(--line);
    border-radius: var(--radius);
  }
  pre {
    padding: 8px 10px;
    line-height: 1.5;
    white-space: pre-wrap;
    overflow-wrap: anywhere;
    tab-size: 4;
  }
  .unwrapped {
    white-space: pre;
  }
  span {
    padding: 3px;
  }
</style>
