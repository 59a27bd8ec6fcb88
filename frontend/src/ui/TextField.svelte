<script lang="ts" generics="Value extends string | number | null | undefined">
  import type { HTMLInputAttributes } from 'svelte/elements';
  import Field from './Field.svelte';

  interface Props extends HTMLInputAttributes {
    label: string;
    hint?: string;
    value: Value;
    mono?: boolean;
    suggestions?: string[];
  }
  let { label, hint, value = $bindable(), mono = false, suggestions, ...rest }: Props = $props();
</script>

<Field {label} {hint}>
  {#snippet children(control)}
    <input {...control} {...rest} class={{ mono }} list={suggestions && `${control.id}-list`} bind:value />
    {#if suggestions}
      <datalist id="{control.id}-list">
        {#each suggestions as suggestion (suggestion)}<option value={suggestion}></option>{/each}
      </datalist>
    {/if}
  {/snippet}
</Field>
