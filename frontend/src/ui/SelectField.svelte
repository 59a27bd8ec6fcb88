<script lang="ts" generics="Value extends string">
  import Field from './Field.svelte';

  interface Props {
    label: string;
    hint?: string;
    value: Value;
    options: [value: Value, label: string][];
    /** In a toolbar, the label is only spoken. */
    bare?: boolean;
  }
  let { label, hint, value = $bindable(), options, bare = false }: Props = $props();
</script>

{#snippet control(attributes: object)}
  <select {...attributes} class={{ bare }} bind:value>
    {#each options as [option, text] (option)}<option value={option}>{text}</option>{/each}
  </select>
{/snippet}

{#if bare}
  {@render control({ 'aria-label': label, title: label })}
{:else}
  <Field {label} {hint} children={control} />
{/if}

<style>
  .bare {
    max-width: 200px;
  }
</style>
