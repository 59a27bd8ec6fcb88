<script lang="ts">
  import type { api } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import { visible } from '../../lib/visible';
  import { workspace } from '../../lib/workspace.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Button from '../../ui/Button.svelte';
  import DataGrid from '../../ui/DataGrid.svelte';
  import Empty from '../../ui/Empty.svelte';
  import { Lock, Pencil, Plus, Search, Trash, TriangleAlert } from '../../ui/icons';
  import Loaded from '../../ui/Loaded.svelte';
  import SearchBox from '../../ui/SearchBox.svelte';
  import EffectBadge from './EffectBadge.svelte';
  import type { Explorer } from './explorer.svelte';
  import { ruleLines, type RuleLine } from './rules';
  import { changeRules, rulesOf } from './saving';

  let { explorer, onedit }: { explorer: Explorer; onedit: (rule: api.Rule | 'new' | undefined) => void } = $props();
  const saved = watched(() => rulesOf(explorer.connection));
  let search = $state('');
  let selectedKey = $state('');
  let removing = $state.raw<RuleLine>();

  const lines = $derived(saved.value ? ruleLines(saved.value, workspace.kinds, search) : []);
  const selected = $derived(lines.find((line) => line.key === selectedKey));
  const unmatched = $derived(new Set(explorer.review.value?.unmatched.map(({ id }) => id)));

  function detailOf({ rule, shield }: RuleLine): string {
    if (!rule) return shield?.predicate ?? term('style', shield?.style ?? '');
    // Trust and override are always named where an allow has them.
    const ordinary = workspace.kinds.find(({ type }) => type === rule.type)?.actions.filter((a) => a !== 'trust') ?? [];
    const complete = ordinary.length > 1 && ordinary.every((action) => rule.actions.includes(action));
    const rest = rule.actions.filter((action) => !complete || (rule.effect === 'allow' && !ordinary.includes(action)));
    return [...(complete ? [t('rule.allActions')] : []), ...rest.map((action) => term('action', action))].join(', ');
  }
</script>

<div class="bar">
  <SearchBox label={t('rules.search')} bind:value={search} />
  <Button
    label={t('common.edit')}
    icon={Pencil}
    compact
    disabled={!selected?.rule}
    onclick={() => onedit(selected?.rule)}
  />
  <Button
    label={t('common.remove')}
    icon={Trash}
    compact
    disabled={!selected?.id}
    onclick={() => (removing = selected)}
  />
  <Button label={t('rules.add')} icon={Plus} look="primary" onclick={() => onedit('new')} />
</div>
<Loaded task={saved}>
  {#if lines.length > 0}
    <DataGrid
      label={t('permissions.rules')}
      items={lines}
      columns={[
        { name: 'effect', label: t('rule.effect'), flex: '0 0 100px' },
        { name: 'target', label: t('rule.objects'), flex: '6' },
        { name: 'detail', label: t('rule.actions'), flex: '4' },
        { name: 'role', label: t('common.role'), flex: '3', from: workspace.roles.length > 0 ? 0 : 620 },
        { name: 'label', label: t('rule.label'), flex: '4', from: 760 },
      ]}
      caption={({ heading }) => heading && (heading === 'shield' ? t('rules.shields') : term('kinds', heading))}
      isSelected={(line) => line.key === selectedKey}
      onselect={(line) => (selectedKey = line.key)}
      onopen={(line) => onedit(line.rule)}
      ondelete={(line) => (removing = line.id ? line : undefined)}
    >
      {#snippet cell(line, column)}
        {#if column === 'effect'}<EffectBadge effect={line.effect} />
        {:else if column === 'target'}{#if unmatched.has(line.id)}<span
              class="wait orphan"
              role="img"
              aria-label={t('rules.unmatched')}
              title={t('rules.unmatched')}
            >
              <TriangleAlert />
            </span>{/if}<span class="mono" title={visible(line.target)}>{visible(line.target)}</span>
        {:else if column === 'detail'}<span class={{ mono: line.shield?.predicate }} title={detailOf(line)}>
            {detailOf(line)}
          </span>
        {:else if column === 'role'}<span class={{ muted: !line.role }}>{line.role || t('permissions.everybody')}</span>
        {:else}<span class="muted">{line.rule?.label}</span>{/if}
      {/snippet}
    </DataGrid>
  {:else if search}
    <Empty icon={Search} title={t('common.noMatches')} />
  {:else}
    <Empty icon={Lock} title={t('rules.empty')} text={t('rules.emptyText')} />
  {/if}
</Loaded>

{#if removing}
  {const line = $derived(removing)}
  <ActionDialog
    title={t(line.rule ? 'rules.removeRule' : 'rules.removeShield')}
    label={t('common.remove')}
    danger
    width={460}
    action={() => changeRules({ remove: [line.id] })}
    onclose={() => (removing = undefined)}
  >
    <p class="row wrap">
      <EffectBadge effect={line.effect} /><code class="break">{visible(line.target)}</code>{detailOf(line)}
    </p>
    {#if line.effect !== 'allow'}<p class="muted">{t('rules.removeWidens')}</p>{/if}
  </ActionDialog>
{/if}

<style>
  .orphan :global(svg) {
    margin-right: 5px;
    vertical-align: -3px;
  }
</style>
