<script lang="ts">
  import { GrantBlockers, type api } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import { visible } from '../../lib/visible';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Button from '../../ui/Button.svelte';
  import { LockOpen } from '../../ui/icons';
  import Notice from '../../ui/Notice.svelte';
  import type { Explorer } from './explorer.svelte';
  import Reached from './Reached.svelte';
  import { saved, trustWarning } from './saving';
  import { qualified } from './tree';

  let { explorer, node, inspection }: { explorer: Explorer; node: api.Target; inspection: api.Inspection } = $props();
  const { blockers, grantable } = $derived(inspection);
  const unreadable = $derived(blockers.filter(({ actions }) => actions.includes('trust')));
  let trusting = $state.raw<api.Target>();

  const grantAll = () => saved(GrantBlockers(explorer.connection, explorer.role, node));
</script>

<div class="stack tight">
  <Notice
    tone="wait"
    headline={t('inspector.blocked')}
    details={blockers.some(({ via }) => via) ? [t('inspector.blockedText')] : []}
  >
    {#if grantable}
      <Button label={t('inspector.grantBlockers')} icon={LockOpen} onclick={() => toasts.attempt(grantAll)} />
    {/if}
    {#each unreadable as { target }, index (index)}
      <Button label={t('trust.button', { name: visible(target.name) })} onclick={() => (trusting = target)} />
    {/each}
  </Notice>
  <Reached objects={blockers} />
</div>

{#if trusting}
  {const target = $derived(trusting)}
  {const title = $derived(t('trust.button', { name: visible(qualified(target)) }))}
  <ActionDialog
    {title}
    label={t('rule.allow')}
    danger
    width={460}
    action={() => explorer.grant('allow', [target], { [target.type]: ['trust'] })}
    onclose={() => (trusting = undefined)}
  >
    <p>{trustWarning(target.type)}</p>
  </ActionDialog>
{/if}
