<!-- Shows a task's value, or that it is on its way, or why it failed. -->
<script lang="ts" generics="T">
  import type { Snippet } from 'svelte';
  import { t } from '../lib/i18n.svelte';
  import type { Task } from '../lib/task.svelte';
  import { LoaderCircle } from './icons';
  import Problem from './Problem.svelte';

  let { task, label, children }: { task: Task<T>; label?: string; children: Snippet<[NonNullable<T>]> } = $props();
</script>

{#if task.value != null}
  {@render children(task.value)}
{:else if task.busy}
  <p class="row muted" role="status"><LoaderCircle class="spin" />{label ?? t('common.loading')}</p>
{:else if task.problem}
  <Problem problem={task.problem} />
{/if}

<style>
  p {
    justify-content: center;
    margin: auto 0;
    padding: 24px;
  }
</style>
