<script lang="ts">
  import type { api } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import type { Task } from '../../lib/task.svelte';
  import Badge from '../../ui/Badge.svelte';
  import Code from '../../ui/Code.svelte';
  import { Check, X } from '../../ui/icons';
  import Notice from '../../ui/Notice.svelte';
  import Problem from '../../ui/Problem.svelte';

  let { test }: { test: Task<api.TestReport> } = $props();
</script>

{#if test.problem}
  <Problem problem={test.problem} />
{:else if test.value?.problem}
  <Problem problem={test.value.problem} />
  <p class="row wrap">
    {#each test.value.passed as step (step)}<Badge label={term('step', step)} icon={Check} tone="good" />{/each}
    <Badge label={term('step', test.value.failedAt)} icon={X} tone="bad" />
  </p>
{:else if test.value}
  <Notice tone="good" headline={t('connection.works', { server: test.value.server })} />
  {#if test.value.missingGrants.length > 0}
    <p class="small muted">{t('connection.missingGrants')}</p>
    <Code label={t('common.statement')} text={test.value.missingGrants.join('\n')} />
  {/if}
{/if}
