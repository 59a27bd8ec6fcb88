<!-- A change of rules, as a diff. -->
<script lang="ts">
  import type { api } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import { visible } from '../../lib/visible';
  import EffectBadge from './EffectBadge.svelte';
  import KindIcon from './KindIcon.svelte';
  import { qualified } from './tree';

  let { rules, replaced }: { rules: api.Rule[]; replaced: api.Rule[] } = $props();
</script>

<div class="framed">
  <table>
    <tbody>
      {#each [...replaced, ...rules] as rule, index (index)}
        {const old = $derived(index < replaced.length)}
        <tr class={{ old }}>
          <td class="narrow mono">{old ? '−' : '+'}</td>
          <td class="narrow"><EffectBadge effect={rule.effect} /></td>
          <td class="target">
            <span class="row"><KindIcon type={rule.type} /><code class="break">{visible(qualified(rule))}</code></span>
          </td>
          <td class="actions">{rule.actions.map((action) => term('action', action)).join(', ')}</td>
          <td class={['narrow', { muted: !rule.role }]}>{rule.role || t('permissions.everybody')}</td>
        </tr>
      {/each}
    </tbody>
  </table>
</div>

<style>
  .old :is(code, .actions) {
    color: var(--muted);
    text-decoration: line-through;
  }
  .target {
    width: 38%;
  }
  .narrow {
    width: 1%;
    word-break: keep-all;
  }
  .narrow :global(.badge) {
    max-width: none;
  }
</style>
