<!-- What a statement reaches, and the rule that decides each part. -->
<script lang="ts">
  import type { api } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import { visible } from '../../lib/visible';
  import Badge from '../../ui/Badge.svelte';
  import { Check, Lock } from '../../ui/icons';
  import { qualified } from './tree';

  let { objects }: { objects: api.Reached[] } = $props();
</script>

<ul class="framed" aria-label={t('check.reaches')}>
  {#each objects as object, index (index)}
    <li>
      <span
        class={object.allowed ? 'good' : 'bad'}
        role="img"
        aria-label={t(object.allowed ? 'check.allowed' : 'outcome.denied')}
      >
        {#if object.allowed}<Check />{:else}<Lock />{/if}
      </span>
      <div class="grow break">
        <p class="title">
          <code>{visible(qualified(object.target))}</code>
          <span class="small muted">{term('kind', object.target.type)}</span>
        </p>
        {#if object.via}<p class="small muted">{t('check.via', { name: visible(object.via) })}</p>{/if}
        {#if object.problem}<p class="small bad">{visible(object.problem)}</p>{/if}
        {#if object.rule}
          <p class="mono muted rule">
            {#each visible(object.rule).match(/[^,]*,?/g) ?? [] as piece, at (at)}{piece}<wbr />{/each}
          </p>
        {:else if !object.allowed && !object.problem}
          <p class="small muted">{t('tree.noRule')}</p>
        {/if}
        {#each object.shields ?? [] as shield, at (at)}<p class="mono wait rule">{visible(shield)}</p>{/each}
      </div>
      {#each object.actions as action (action)}
        <Badge label={term('action', action)} tone={object.allowed ? 'good' : 'bad'} />
      {/each}
    </li>
  {/each}
</ul>

<style>
  ul {
    padding: 0;
  }
  li {
    display: flex;
    gap: 8px;
    padding: 7px 10px;
  }
  li + li {
    border-top: 1px solid var(--line);
  }
  [role='img'] {
    display: flex;
    padding-top: 2px;
  }
  .title code {
    margin-right: 4px;
  }
  .rule {
    font-size: 11px;
  }
</style>
