<!-- A connection as it is named everywhere: its colour, its name and its tag. -->
<script lang="ts">
  import { paint } from './colours';
  import Tag from './Tag.svelte';

  let { name, colour, tag }: { name: string; colour?: string; tag?: string } = $props();
</script>

<span class="name">
  <span class="dot" style:background-color={paint(colour)}></span>
  <strong class="clip" title={name}>{name}</strong>
  <Tag {tag} />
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
  strong {
    align-self: baseline;
  }
  .dot {
    flex: none;
    width: 9px;
    height: 9px;
    border-radius: 50%;
  }
</style>
