<script lang="ts">
  import type { policy } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { Task } from '../../lib/task.svelte';
  import Button from '../../ui/Button.svelte';
  import Field from '../../ui/Field.svelte';
  import { Funnel, Trash } from '../../ui/icons';
  import Problem from '../../ui/Problem.svelte';
  import type { Explorer } from './explorer.svelte';
  import { changeRules } from './saving';
  import type { TreeNode } from './tree';

  let { explorer, node, filters }: { explorer: Explorer; node: TreeNode; filters: policy.Shield[] } = $props();
  const example = "region = 'EU'";
  const change = new Task();
  let predicate = $state('');

  async function add(event: SubmitEvent) {
    event.preventDefault();
    const shield = { ...explorer.placeOf(node), treatment: 'filter', predicate };
    if (await change.run(() => changeRules({ shields: [shield] }))) predicate = '';
  }
</script>

<form class="stack tight" onsubmit={add}>
  <Field label={t('shield.filter')} hint={t('shield.filterHint')}>
    {#snippet children(control)}
      {#each filters as filter (filter.id)}
        <div class="row">
          <Funnel class="wait" />
          <code class="grow break">{filter.predicate}</code>
          {#if (filter.role ?? '') === explorer.role}
            <Button
              label={t('common.remove')}
              icon={Trash}
              look="quiet"
              compact
              onclick={() => change.run(() => changeRules({ remove: [filter.id] }))}
            />
          {:else}
            <span class="small muted">{t('permissions.everybody')}</span>
          {/if}
        </div>
      {/each}
      <div class="row">
        <input {...control} class="mono grow" placeholder={example} spellcheck="false" bind:value={predicate} />
        <Button type="submit" label={t('common.add')} disabled={!predicate.trim()} busy={change.busy} />
      </div>
    {/snippet}
  </Field>
  {#if change.problem}<Problem problem={change.problem} />{/if}
</form>
