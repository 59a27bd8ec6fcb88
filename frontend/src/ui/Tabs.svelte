<script lang="ts" generics="Value extends string">
  import { Tabs } from 'bits-ui';
  import type { Snippet } from 'svelte';

  interface Props {
    label: string;
    value: Value;
    tabs: [value: Value, label: string][];
    /** Draws a tab in place of its plain label. */
    tab?: Snippet<[Value, string]>;
    children: Snippet;
  }
  let { label, value = $bindable(), tabs, tab, children }: Props = $props();
</script>

<Tabs.Root class="pane" bind:value={() => value, (chosen) => (value = chosen as Value)}>
  <Tabs.List class="tabs" aria-label={label}>
    {#each tabs as [option, text] (option)}
      <Tabs.Trigger type="button" value={option}>
        {#if tab}{@render tab(option, text)}{:else}{text}{/if}
      </Tabs.Trigger>
    {/each}
  </Tabs.List>
  <Tabs.Content class="pane" {value} tabindex={-1} aria-label={tabs.find(([option]) => option === value)?.[1]}>
    {@render children()}
  </Tabs.Content>
</Tabs.Root>

<style>
  :global(.tabs) {
    display: flex;
    flex: none;
    padding: 0 var(--tabs-inset, 6px);
    overflow-x: auto;
    box-shadow: inset 0 -1px var(--line);
  }
  :global(.tabs > button) {
    display: flex;
    flex: none;
    align-items: center;
    gap: 6px;
    max-width: 280px;
    height: 36px;
    padding: 0 10px;
    font-weight: 500;
    color: var(--muted);
    white-space: nowrap;
    outline-offset: -3px;
  }
  :global(.tabs > button:hover) {
    color: var(--text);
  }
  :global(.tabs > [data-state='active']) {
    color: var(--text);
    box-shadow: inset 0 -2px var(--accent);
  }
</style>
