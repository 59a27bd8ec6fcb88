<!-- A label and a hint around one control, which takes the attributes that it is given. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  interface Props {
    label: string;
    hint?: string;
    children: Snippet<[{ id: string; 'aria-describedby'?: string }]>;
  }
  let { label, hint, children }: Props = $props();
  const id = $props.id();
</script>

<div class="field">
  <label for={id} class="small">{label}</label>
  {@render children({ id, 'aria-describedby': hint && `${id}-hint` })}
  {#if hint}<p id="{id}-hint" class="small muted">{hint}</p>{/if}
</div>

<style>
  .field {
    display: flex;
    flex-direction: column;
    gap: 4px;
    min-width: 0;
  }
  label {
    font-weight: 500;
  }
</style>
