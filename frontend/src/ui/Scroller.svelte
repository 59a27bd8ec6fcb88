<!-- A region that the keyboard can scroll although nothing in it takes the focus. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import type { HTMLAttributes } from 'svelte/elements';

  let { label, children, ...rest }: HTMLAttributes<HTMLElement> & { label: string; children: Snippet } = $props();
</script>

<!-- svelte-ignore a11y_no_noninteractive_tabindex -->
<div role="group" aria-label={label} tabindex="0" {...rest}>{@render children()}</div>
