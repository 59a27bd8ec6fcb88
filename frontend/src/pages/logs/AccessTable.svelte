<!-- The difference in who can do what. -->
<script lang="ts">
  import type { api } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import { visible } from '../../lib/visible';
  import Badge from '../../ui/Badge.svelte';
  import { Ban, Plus } from '../../ui/icons';
  import Scroller from '../../ui/Scroller.svelte';
  import KindIcon from '../permissions/KindIcon.svelte';
  import { qualified } from '../permissions/tree';

  let { access, connection }: { access: api.AccessChange[]; connection: string } = $props();
</script>

<div class="stack tight">
  <h3>{t('allow.difference')}</h3>
  <Scroller label={t('allow.difference')} class="framed" style="max-height: 240px">
    <table aria-label={t('allow.difference')}>
      <tbody>
        {#each access as change, index (index)}
          <tr>
            <td class="target">
              <span class="row">
                <KindIcon type={change.target.type} /><code class="break">{visible(qualified(change.target))}</code>
                {#if change.connection !== connection}<Badge label={change.connection} hollow />{/if}
              </span>
              {#if change.pattern}
                <p class="small muted">
                  {change.parent ? t('allow.laterPartitions', { name: visible(change.parent) }) : t('allow.later')}
                </p>
              {/if}
            </td>
            <td>
              <span class="row wrap">
                {#each change.gains as name (name)}<Badge label={term('action', name)} icon={Plus} tone="good" />{/each}
                {#each change.loses as name (name)}<Badge label={term('action', name)} icon={Ban} tone="bad" />{/each}
              </span>
            </td>
            <td class="callers break">
              {change.everybody
                ? t('permissions.everybody')
                : change.callers.map((roles) => roles || t('wizard.noRole')).join(', ')}
            </td>
          </tr>
        {/each}
      </tbody>
    </table>
  </Scroller>
</div>

<style>
  .target {
    width: 38%;
  }
  .callers {
    width: 22%;
  }
</style>
