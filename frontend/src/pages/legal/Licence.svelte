<script lang="ts">
  import licence from '../../../../LICENSE?raw';

  const [title, ...blocks] = licence.trim().split(/\r?\n\s*\n/);
  // A heading is one line that is numbered or centred.
  const isHeading = (block: string) => /^( {2}\d+\. | {8,})\S.*$/.test(block);
</script>

<h2>{title}</h2>
{#each blocks as block, index (index)}
  {#if isHeading(block)}<h3>{block}</h3>{:else}<p class={{ indented: block.startsWith('    ') }}>{block}</p>{/if}
{/each}

<style>
  .indented {
    margin-left: 24px;
  }
</style>
