<script lang="ts">
  import { DropdownMenu } from 'bits-ui';
  import Button from './Button.svelte';
  import { Ellipsis, type Icon } from './icons';

  let { label, items }: { label: string; items: { label: string; icon: Icon; action: () => void }[] } = $props();
</script>

<DropdownMenu.Root>
  <DropdownMenu.Trigger>
    {#snippet child({ props })}<Button {...props} {label} icon={Ellipsis} compact />{/snippet}
  </DropdownMenu.Trigger>
  <DropdownMenu.Portal>
    <DropdownMenu.Content class="menu" align="end" sideOffset={4} preventScroll={false}>
      {#each items as item (item.label)}
        <DropdownMenu.Item class="row" onSelect={item.action}><item.icon />{item.label}</DropdownMenu.Item>
      {/each}
    </DropdownMenu.Content>
  </DropdownMenu.Portal>
</DropdownMenu.Root>

<style>
  :global(.menu) {
    z-index: 20;
    min-width: 180px;
    padding: 4px;
    background: var(--raised);
    border-radius: 8px;
    box-shadow: var(--shadow);
  }
  :global(.menu > .row) {
    padding: 5px 8px;
    border-radius: 4px;
  }
  :global(.menu > [data-highlighted]) {
    background: var(--selected);
  }
</style>
