<script lang="ts">
  import { SaveConnection, TestConnection, type api } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { navigation } from '../../lib/navigation.svelte';
  import { Task } from '../../lib/task.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Button from '../../ui/Button.svelte';
  import Field from '../../ui/Field.svelte';
  import { Plug } from '../../ui/icons';
  import Tabs from '../../ui/Tabs.svelte';
  import type { ConnectionForm } from './form.svelte';
  import TransportFields from './TransportFields.svelte';
  import NameFields from './NameFields.svelte';
  import SafetyFields from './SafetyFields.svelte';
  import ServerFields from './ServerFields.svelte';
  import TestResult from './TestResult.svelte';

  let { form, onclose }: { form: ConnectionForm; onclose: () => void } = $props();
  const test = new Task<api.TestReport>();
  let tab = $state<'general' | 'tls' | 'ssh' | 'safety'>('general');
  const tabs = $derived<(typeof tab)[]>(form.has('file') ? ['general', 'safety'] : ['general', 'tls', 'ssh', 'safety']);

  // A result speaks only for the settings that were tested. As text, they change only when a value does.
  const settings = $derived(JSON.stringify(form.draft()));
  $effect(() => {
    if (settings) test.reset();
  });

  async function save() {
    const draft = form.draft();
    await SaveConnection(draft);
    navigation.connection = draft.connection.name;
    await workspace.refresh();
  }
</script>

<ActionDialog
  title={form.saved ? t('connections.editTitle', { name: form.saved.name }) : t('connections.add')}
  label={t('common.save')}
  width={640}
  height={600}
  action={save}
  {onclose}
>
  <div class="parts pane">
    <Tabs label={t('page.settings')} bind:value={tab} tabs={tabs.map((name) => [name, t(`connection.${name}`)])}>
      <div class="scroll stack fields">
        {#if tab === 'general'}
          <ServerFields {form} />
          <NameFields {form} />
          <Field label={t('connection.options')} hint={t('connection.optionsHint')}>
            {#snippet children(control)}<textarea {...control} class="mono" rows="2" bind:value={form.options}
              ></textarea>{/snippet}
          </Field>
        {:else if tab === 'safety'}
          <SafetyFields {form} />
        {:else}
          <TransportFields {form} part={tab} />
        {/if}
      </div>
    </Tabs>
  </div>
  {#snippet result()}<TestResult {test} />{/snippet}
  {#snippet extra()}
    <Button
      label={t('common.test')}
      icon={Plug}
      busy={test.busy}
      onclick={() => test.run(() => TestConnection(form.draft()))}
    />
  {/snippet}
</ActionDialog>

<style>
  .parts {
    --tabs-inset: 10px;
    margin: -4px -20px -16px;
  }
  .fields {
    gap: 12px;
    padding: 14px 20px;
  }
  /* A test's result cuts the fields off, and the line shows that they scroll. */
  :global(form:has(.outcome > *)) .parts {
    border-bottom: 1px solid var(--line);
  }
</style>
