<script lang="ts">
  import { formatNumber, t, term } from '../../lib/i18n.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import { visible } from '../../lib/visible';
  import Badge from '../../ui/Badge.svelte';
  import { Ban, Check, ChevronDown, ChevronRight, Lock, Shield, TriangleAlert } from '../../ui/icons';
  import { readOnly, type Explorer } from './explorer.svelte';
  import HeldBadge from './HeldBadge.svelte';
  import KindIcon from './KindIcon.svelte';
  import ShieldBadge from './ShieldBadge.svelte';
  import { canOpen, targetsOf, type Branch } from './tree';

  let { explorer, branch, narrow }: { explorer: Explorer; branch: Branch; narrow: boolean } = $props();
  const open = $derived(explorer.isOpen(branch));
  const inspection = $derived('node' in branch ? explorer.inspection(branch) : undefined);

  // Only the lines that stay in view are inspected: open ones, and granted ones that something may block.
  $effect(() => {
    if (!('node' in branch)) return;
    const { type, actions, shielded } = branch.node;
    const mayBeBlocked = actions.length > 0 && (shielded || ['view', 'function', 'procedure'].includes(type));
    if (!open && !mayBeBlocked && branch.is !== 'column') return;
    const wanted = branch;
    const timer = setTimeout(() => explorer.inspect(wanted), open ? 0 : 120);
    return () => clearTimeout(timer);
  });

  function grantReading(event: MouseEvent) {
    event.stopPropagation();
    void toasts.attempt(() => explorer.grant('allow', targetsOf([branch]), readOnly));
  }

  function toggle(event: MouseEvent) {
    event.stopPropagation();
    explorer.setOpen(branch, !open);
  }
</script>

<span
  class="twisty muted"
  style:margin-left="{branch.depth * 14 - 8}px"
  aria-hidden="true"
  onclick={toggle}
  ondblclick={(event) => event.stopPropagation()}
>
  {#if open}<ChevronDown />{:else if canOpen(branch)}<ChevronRight />{/if}
</span>
<KindIcon type={branch.is === 'object' ? branch.node.type : branch.is} />
{#if branch.is === 'folder'}
  <span class="name clip">{term('kinds', branch.type)}</span>
{:else}
  <span class={['name clip mono', branch.is]} title={visible(branch.name)}>{visible(branch.name)}</span>
{/if}

{#if 'children' in branch}
  {#if branch.is === 'schema' && branch.granted === 0 && !branch.system}
    <button tabindex="-1" class="quick clip" onclick={grantReading}>{t('grant.readOnly')}</button>
  {/if}
  <span class="count small muted" title={t('tree.granted', { granted: branch.granted, total: branch.total })}>
    {branch.granted > 0 ? `${formatNumber(branch.granted)} / ` : ''}{formatNumber(branch.total)}
  </span>
  {#if branch.granted === 0}<Lock class="muted" role="img" aria-label={t('tree.noRule')} />{/if}
{:else if branch.is === 'column'}
  {const column = $derived(inspection?.columns.find(({ name }) => name === branch.name))}
  {#if column?.held}<HeldBadge />{:else if column?.treatment}<ShieldBadge treatment={column.treatment} />{:else}<span
      class="type small muted clip"
    >
      {visible(branch.dataType)}
    </span>{/if}
{:else}
  {const { actions, own, denied, shielded, held } = $derived(branch.node)}
  {const source = $derived(t(own ? 'tree.own' : 'tree.inherited'))}
  {const blocker = $derived(inspection?.blockers[0])}
  {#if shielded}<Shield class="wait" role="img" aria-label={t('tree.shielded')} />{/if}
  {#if held}
    <HeldBadge />
  {:else if actions.length > 0 && (blocker || inspection?.problem)}
    <Badge
      icon={TriangleAlert}
      tone="wait"
      label={blocker && !blocker.problem
        ? t('tree.blockedBy', { name: visible(blocker.target.name) })
        : t('tree.blocked')}
    />
  {:else if actions.length > 0}
    {const names = $derived(
      (actions.length > 1 ? actions.filter((a) => a !== 'describe') : actions).map((a) => term('action', a)),
    )}
    {const all = $derived(names.join(', '))}
    <!-- A clipped list would hide how much is granted, so a narrow tree counts the rest. -->
    {const label = $derived(narrow && names.length > 1 ? `${names[0]} +${names.length - 1}` : all)}
    <Badge icon={Check} tone="good" hollow={!own} {label} title="{all} · {source}" /><span class="unseen">
      {source}
    </span>
  {:else if denied}
    <Badge icon={Ban} tone="bad" hollow={!own} label={t('outcome.denied')} title={source} /><span class="unseen">
      {source}
    </span>
  {:else}
    <Lock class="muted" role="img" aria-label={t('tree.noRule')} />
  {/if}
{/if}

<style>
  .twisty {
    display: grid;
    flex: 0 0 18px;
    place-items: center;
    height: 100%;
    margin-right: -4px;
  }
  .name {
    flex: 1 0 auto;
    max-width: max-content;
    width: 30%;
    margin-right: auto;
  }
  .name.mono {
    padding-top: 2px;
  }
  .schema {
    font-weight: 600;
  }
  .count {
    flex: none;
    font-variant-numeric: tabular-nums;
  }
  .type {
    max-width: 40%;
  }
  .quick {
    padding: 0 7px;
    font-size: 11px;
    font-weight: 500;
    line-height: 18px;
    color: var(--accent);
    border: 1px solid var(--edge);
    border-radius: 4px;
  }
  .quick:hover {
    background: var(--selected);
  }
</style>
