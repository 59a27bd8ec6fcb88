<script lang="ts">
  import { explain } from '../lib/problem';
  import type { main } from '../wailsjs/go/models';
  import Notice from './Notice.svelte';

  let { problem }: { problem: main.Problem } = $props();
</script>

<Notice tone="bad" {...explain(problem)} />
