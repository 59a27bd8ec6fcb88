<script lang="ts">
  import type { api } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import { visible } from '../../lib/visible';
  import { workspace } from '../../lib/workspace.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Button from '../../ui/Button.svelte';
  import { Ban, Eye, LockOpen } from '../../ui/icons';
  import ActionChoice from './ActionChoice.svelte';
  import { readOnly, type Explorer } from './explorer.svelte';
  import { qualified } from './tree';

  let { explorer, targets }: { explorer: Explorer; targets: api.Target[] } = $props();
  const kinds = $derived(workspace.kinds.filter((kind) => targets.some((target) => target.type === kind.type)));
  const everything = $derived(Object.fromEntries(kinds.map((kind) => [kind.type, kind.actions])));
  const wide = $derived(targets.some((target) => !target.name));
  const systemData = $derived(explorer.selected.some((line) => line.is === 'object' && line.node.needsTrust));
  const canTrust = (type: string) => !wide && (type !== 'table' || systemData);
  const names = $derived([...new Set(targets.map(({ schema, name }) => qualified({ schema, name: name || '*' })))]);
  let chosen = $state<Record<string, string[]>>();

  const apply = (effect: 'allow' | 'deny' | '', actions: Record<string, string[]>) =>
    toasts.attempt(() => explorer.grant(effect, targets, actions));
</script>

<div class="row wrap">
  {#if kinds.some((kind) => kind.type in readOnly)}
    <Button label={t('grant.readOnly')} icon={Eye} look="primary" onclick={() => apply('allow', readOnly)} />
  {/if}
  <Button
    label={t('grant.choose')}
    icon={LockOpen}
    onclick={() => (chosen = Object.fromEntries(kinds.map((kind) => [kind.type, []])))}
  />
  <Button label={t('rule.deny')} icon={Ban} onclick={() => apply('deny', everything)} />
  <Button label={t('grant.clear')} title={t('grant.clearHint')} look="quiet" onclick={() => apply('', everything)} />
</div>

{#if chosen}
  {const actions = $derived(chosen)}
  <ActionDialog
    title={t('steps.grant')}
    label={t('rule.allow')}
    width={500}
    disabled={Object.values(actions).flat().length === 0}
    action={() => explorer.grant('allow', targets, actions)}
    onclose={() => (chosen = undefined)}
  >
    <p class="mono muted clip">{visible(names.slice(0, 20).join(', '))}</p>
    {#each kinds as { type, actions: possible } (type)}
      <ActionChoice
        label={term('kinds', type)}
        {type}
        possible={possible.filter((action) => action !== 'trust' || canTrust(type))}
        bind:chosen={() => actions[type] ?? [], (picked) => (actions[type] = picked)}
      />
    {/each}
  </ActionDialog>
{/if}
