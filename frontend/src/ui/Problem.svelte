<script lang="ts">
  import type { api } from '../lib/api';
  import { explain } from '../lib/problem';
  import Notice from './Notice.svelte';

  let { problem }: { problem: api.Problem } = $props();
</script>

<Notice tone="bad" {...explain(problem)} />
