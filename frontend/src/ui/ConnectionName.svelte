<!-- A connection as it is named everywhere: its colour, its name and its tag. -->
<script lang="ts">
  import Badge from './Badge.svelte';
  import { paint } from './colours';

  let { name, colour, tag }: { name: string; colour?: string; tag?: string } = $props();
</script>

<span class="name">
  <span class="dot" style:background-color={paint(colour)}></span>
  <strong class="clip" title={name}>{name}</strong>
  {#if tag}<span class="tag"><Badge label={tag} tone={/^prod/i.test(tag) ? 'bad' : 'muted'} /></span>{/if}
</span>

<style>
  .name {
    display: inline-flex;
    align-items: center;
    gap: 7px;
    min-width: 0;
    max-width: 100%;
    vertical-align: top;
  }
  .dot {
    flex: none;
    width: 9px;
    height: 9px;
    border-radius: 50%;
  }
  .tag {
    display: flex;
    flex: none;
    max-width: 96px;
  }
</style>
