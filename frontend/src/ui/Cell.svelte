<script lang="ts">
  import { visible } from '../lib/visible';

  let { value }: { value: string | null | undefined } = $props();
  const sqlNull = 'NULL';
</script>

{#if value == null}<em class="muted">{sqlNull}</em>{:else}<span title={visible(value)}>{visible(value)}</span>{/if}
