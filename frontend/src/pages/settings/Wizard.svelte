<script lang="ts">
  import { ClientConfig, Clients, TestClient } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { preferences } from '../../lib/preferences.svelte';
  import { Task, watched } from '../../lib/task.svelte';
  import { withStores } from '../../lib/workspace.svelte';
  import Button from '../../ui/Button.svelte';
  import Code from '../../ui/Code.svelte';
  import CopyButton from '../../ui/CopyButton.svelte';
  import { Play } from '../../ui/icons';
  import Loaded from '../../ui/Loaded.svelte';
  import Notice from '../../ui/Notice.svelte';
  import Problem from '../../ui/Problem.svelte';
  import Segments from '../../ui/Segments.svelte';
  import SelectField from '../../ui/SelectField.svelte';
  import RoleChoice from './RoleChoice.svelte';
  import Section from './Section.svelte';

  const clients = watched(Clients);
  let client = $state('claude-desktop');
  let tools = $state<'all' | 'lean'>('all');
  let roles = $state.raw<string[]>([]);
  const choice = $derived({ roles, lean: tools === 'lean' });
  const config = watched(() => withStores(() => ClientConfig(client, choice)));
  const test = new Task<string[]>();

  $effect(() => {
    void choice;
    test.reset();
  });
</script>

<Section title={t('wizard.choose')}>
  <div class="row wrap">
    <SelectField
      bare
      label={t('logs.client')}
      bind:value={client}
      options={(clients.value ?? []).map(({ id, name }) => [id, name])}
    />
    <Segments
      label={t('wizard.tools')}
      bind:value={tools}
      options={[
        ['all', t('wizard.all')],
        ['lean', t('wizard.lean')],
      ]}
    />
  </div>
  <p class="small muted">{t(`wizard.${tools}Hint`)}</p>
  <RoleChoice onchange={(chosen) => (roles = chosen)} />
</Section>
<Section title={t('wizard.paste')} text={t('wizard.pasteText')}>
  <Loaded task={config}>
    {#snippet children({ file, snippet, needs })}
      <div class="row">
        <code class="clip" title={file}>{file}</code>
        <CopyButton text={file} />
        <span class="grow"></span>
        <CopyButton label={t('wizard.copy')} text={snippet} oncopy={() => preferences.change({ guideDone: true })} />
      </div>
      <Code label={t('wizard.paste')} text={snippet} copy={false} unwrapped />
      {#if needs.length > 0}<Notice tone="wait" headline={t('wizard.needs', { names: needs.join(', ') })} />{/if}
    {/snippet}
  </Loaded>
</Section>
<Section title={t('wizard.try')}>
  <div class="row">
    <Button label={t('common.test')} icon={Play} busy={test.busy} onclick={() => test.run(() => TestClient(choice))} />
    <p class="small muted">{t('wizard.tryText')}</p>
  </div>
  {#if test.problem}<Problem problem={test.problem} />{/if}
  {#if test.value}<Notice tone="good" headline={t('wizard.works', { count: test.value.length })} />{/if}
</Section>
