<!-- Lays out a translated text: paragraphs, lines that start with "- ", and `code`. It is never read as HTML. -->
<script lang="ts">
  let { text }: { text: string } = $props();
</script>

{#snippet inline(line: string)}
  {#each line.split('`') as piece, index (index)}
    {#if index % 2}<code>{piece}</code>{:else}{piece}{/if}
  {/each}
{/snippet}

{#each text.split('\n\n') as block, index (index)}
  {#if block.startsWith('- ')}
    <ul>
      {#each block.split('\n') as line, item (item)}<li>{@render inline(line.replace(/^- /, ''))}</li>{/each}
    </ul>
  {:else}
    <p>{@render inline(block)}</p>
  {/if}
{/each}
