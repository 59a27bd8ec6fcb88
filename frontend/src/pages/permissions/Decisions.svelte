<script lang="ts">
  import type { api } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import { visible } from '../../lib/visible';
  import Badge from '../../ui/Badge.svelte';
  import { Ban, Check, Lock } from '../../ui/icons';

  let { decisions }: { decisions: api.Decision[] } = $props();
</script>

{#if decisions.length > 0}
  <div class="framed">
    <table aria-label={t('rule.actions')}>
      <tbody>
        {#each decisions as { action, allowed, rule, own } (action)}
          <tr>
            <td class="narrow">{term('action', action)}</td>
            {#if rule}
              <td class="narrow">
                <Badge
                  icon={allowed ? Check : Ban}
                  tone={allowed ? 'good' : 'bad'}
                  hollow={!own}
                  label={t(allowed ? 'check.allowed' : 'outcome.denied')}
                />
              </td>
              <td class="source muted" title={visible(rule)}>
                <div class="row wrap">
                  <span class="small">{t(own ? 'tree.own' : 'tree.inherited')}</span>
                  <code class="clip">{visible(rule)}</code>
                </div>
              </td>
            {:else}
              <td colspan="2"><span class="row small muted"><Lock />{t('tree.noRule')}</span></td>
            {/if}
          </tr>
        {/each}
      </tbody>
    </table>
  </div>
{/if}

<style>
  td {
    height: 29px;
    padding-block: 3px;
  }
  .narrow {
    width: 1%;
    white-space: nowrap;
  }
  .narrow :global(.badge) {
    max-width: none;
  }
  .source {
    max-width: 0;
    padding-left: 0;
  }
  .wrap {
    row-gap: 0;
  }
  code {
    font-size: 11px;
  }
</style>
