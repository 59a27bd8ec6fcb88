<script lang="ts">
  import Badge from './Badge.svelte';

  let { tag }: { tag?: string } = $props();
</script>

{#if tag}<span><Badge label={tag} tone={/^prod/i.test(tag) ? 'bad' : 'muted'} /></span>{/if}

<style>
  span {
    display: flex;
    flex: none;
    max-width: 96px;
  }
</style>
