<script lang="ts">
  import { untrack } from 'svelte';
  import { Matches, type api } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import { visible } from '../../lib/visible';
  import { workspace } from '../../lib/workspace.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Scroller from '../../ui/Scroller.svelte';
  import Segments from '../../ui/Segments.svelte';
  import SelectField from '../../ui/SelectField.svelte';
  import TextField from '../../ui/TextField.svelte';
  import ActionChoice from './ActionChoice.svelte';
  import type { Explorer } from './explorer.svelte';
  import { changeRules } from './saving';

  let { explorer, saved, onclose }: { explorer: Explorer; saved?: api.Rule; onclose: () => void } = $props();
  const schemas = $derived(explorer.roots.filter((root) => root.is === 'schema').map((root) => root.name));
  const blank = () => ({
    ...{ id: 0, connection: explorer.connection, role: explorer.role, effect: 'allow', type: 'table' },
    ...{ schema: schemas[0] ?? '', name: '', actions: ['select'], label: '' },
  });
  const form = $state<api.Rule>(untrack(() => structuredClone(saved) ?? blank()));
  const kind = $derived(workspace.kinds.find(({ type }) => type === form.type));
  const canOverride = $derived(
    form.effect === 'allow' && !`${kind?.inSchema && form.schema}${form.name}`.includes('*'),
  );
  const possible = $derived([...(kind?.actions ?? []), ...(canOverride ? ['override'] : [])]);
  const rule = $derived({
    ...form,
    schema: kind?.inSchema ? form.schema : '',
    actions: form.actions.filter((action) => possible.includes(action)),
  });
  const complete = $derived(!!rule.name && (!!rule.schema || !kind?.inSchema));
  const matches = watched(async () => (complete && explorer.catalogue.value ? Matches(rule) : undefined));
</script>

<ActionDialog
  title={t(saved ? 'rules.edit' : 'rules.add')}
  label={t('common.save')}
  width={580}
  disabled={!complete || rule.actions.length === 0}
  action={() => changeRules({ rules: [rule] })}
  {onclose}
>
  <Segments
    label={t('rule.effect')}
    bind:value={form.effect}
    options={[
      ['allow', t('rule.allow')],
      ['deny', t('rule.deny')],
    ]}
  />
  <div class="columns">
    <SelectField
      label={t('rule.type')}
      bind:value={form.type}
      options={workspace.kinds.map(({ type }) => [type, term('kind', type)])}
    />
    {#if kind?.inSchema}<TextField label={t('rule.schema')} mono suggestions={schemas} bind:value={form.schema} />{/if}
    <TextField label={t('common.name')} mono data-autofocus bind:value={form.name} />
  </div>
  <Scroller label={t('rule.objects')} class="framed matches">
    <p class="small muted" role="status">
      {#if !complete}{t('rule.patternHint')}
      {:else if matches.value}{t('rule.matches', { count: matches.value.count })}
      {:else if !explorer.catalogue.value || matches.problem}{t('rule.noCatalogue')}{/if}
    </p>
    {#each matches.value?.first ?? [] as name, index (index)}<code class="clip">{visible(name)}</code>{/each}
  </Scroller>
  <ActionChoice
    label={t('rule.actions')}
    type={form.type}
    {possible}
    denying={form.effect === 'deny'}
    bind:chosen={() => rule.actions, (chosen) => (form.actions = chosen)}
  />
  <div class="columns">
    <TextField
      label={t('common.role')}
      placeholder={t('permissions.everybody')}
      suggestions={workspace.roles}
      bind:value={form.role}
    />
    <TextField label={t('rule.label')} bind:value={form.label} />
  </div>
</ActionDialog>

<style>
  :global(.matches) {
    display: grid;
    grid-template-columns: 1fr 1fr;
    gap: 2px 12px;
    grid-auto-rows: max-content;
    height: 104px;
    padding: 8px 10px;
    background: var(--sunken);
  }
  p {
    grid-column: 1 / -1;
  }
</style>
