<script lang="ts">
  import type { api } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import { visible } from '../../lib/visible';
  import EffectBadge from './EffectBadge.svelte';
  import KindIcon from './KindIcon.svelte';
  import { qualified } from './tree';

  let { rules }: { rules: api.Rule[] } = $props();
</script>

<div class="framed">
  <table>
    <tbody>
      {#each rules as rule, index (index)}
        <tr>
          <td class="narrow"><EffectBadge effect={rule.effect} /></td>
          <td class="target">
            <span class="row"><KindIcon type={rule.type} /><code class="break">{visible(qualified(rule))}</code></span>
          </td>
          <td>{rule.actions.map((action) => term('action', action)).join(', ')}</td>
          <td class={['narrow', { muted: !rule.role }]}>{rule.role || t('permissions.everybody')}</td>
        </tr>
      {/each}
    </tbody>
  </table>
</div>

<style>
  .target {
    width: 45%;
  }
  .narrow {
    width: 1%;
    word-break: keep-all;
  }
  .narrow :global(.badge) {
    max-width: none;
  }
</style>
