<script lang="ts">
  import type { api } from '../lib/api';
  import { t } from '../lib/i18n.svelte';
  import { workspace } from '../lib/workspace.svelte';
  import Button from '../ui/Button.svelte';
  import Empty from '../ui/Empty.svelte';
  import { RefreshCw, TriangleAlert } from '../ui/icons';
  import Problem from '../ui/Problem.svelte';

  let { problem }: { problem: api.Problem } = $props();
</script>

<Empty icon={TriangleAlert} title={t('shell.unopened')}>
  <Problem {problem} />
  <Button label={t('common.retry')} icon={RefreshCw} onclick={() => workspace.refresh()} />
</Empty>
