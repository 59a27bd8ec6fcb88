<script lang="ts" generics="Value extends string">
  import { RadioGroup } from 'bits-ui';

  let { label, value = $bindable(), options }: { label: string; value: Value; options: [Value, string][] } = $props();
</script>

<!-- The values get a prefix, because the library takes an empty one for no choice. -->
<RadioGroup.Root
  class="segments"
  loop={false}
  orientation="horizontal"
  aria-label={label}
  bind:value={() => `=${value}`, (chosen) => (value = chosen.slice(1) as Value)}
>
  {#each options as [option, text] (option)}
    <RadioGroup.Item type="button" value="={option}" class="clip">{text}</RadioGroup.Item>
  {/each}
</RadioGroup.Root>

<style>
  :global(.segments) {
    display: inline-flex;
    align-self: flex-start;
    max-width: 100%;
    padding: 2px;
    background: var(--hover);
    border-radius: 7px;
  }
  :global(.segments > button) {
    height: 24px;
    padding: 0 12px;
    font-weight: 500;
    color: var(--muted);
    border-radius: 5px;
  }
  :global(.segments > [data-state='checked']) {
    color: var(--text);
    background: var(--chosen);
    box-shadow: 0 0 0 1px var(--edge);
  }
</style>
