<script lang="ts">
  import { ParseURL, type api } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { sentence } from '../../lib/problem';
  import { Task } from '../../lib/task.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import FileField from '../../ui/FileField.svelte';
  import Notice from '../../ui/Notice.svelte';
  import Problem from '../../ui/Problem.svelte';
  import Segments from '../../ui/Segments.svelte';
  import TextField from '../../ui/TextField.svelte';
  import CredentialFields from './CredentialFields.svelte';
  import type { ConnectionForm } from './form.svelte';

  let { form }: { form: ConnectionForm } = $props();
  const connection = $derived(form.connection);
  const examples = $derived({
    url: form.engine.scheme + (form.has('file') ? ':///path/shop.db' : `://user@localhost:${form.engine.port}/shop`),
    host: 'localhost',
  });
  const parsed = new Task<api.ParsedURL>();
  let url = $state('');
  let left = $state(false);

  async function read(text: string) {
    url = text;
    left = false;
    if (!url.trim()) parsed.reset();
    else if ((await parsed.run(() => ParseURL(url.trim()))) && parsed.value) form.adopt(parsed.value);
  }

  // A password in the URL has moved to its own field by now, and should not stay on the screen.
  function leave() {
    left = true;
    if (parsed.value?.password) url = '';
  }
</script>

{#if !connection.id}
  <TextField
    label={t('connection.url')}
    mono
    placeholder={examples.url}
    data-autofocus
    bind:value={() => url, read}
    onblur={leave}
  />
  {#if parsed.problem && left}<Problem problem={parsed.problem} />{/if}
  {#each parsed.value?.notes ?? [] as note, index (index)}<Notice tone="wait" headline={sentence(note)} />{/each}
{/if}
<Segments
  label={t('connection.engine')}
  bind:value={connection.engine}
  options={workspace.engines.map(({ name, title }) => [name, title])}
/>
{#if form.has('file')}
  <FileField label={t('connection.file')} bind:value={connection.database} />
{:else}
  <div class="columns">
    <TextField label={t('connection.host')} mono placeholder={examples.host} bind:value={connection.host} />
    <div class="columns">
      <TextField
        label={t('connection.port')}
        mono
        type="number"
        min={1}
        max={65535}
        placeholder={String(form.engine.port)}
        bind:value={connection.port}
      />
      {#if form.has('instance')}
        <TextField label={t('connection.instance')} mono bind:value={connection.instance} />
      {/if}
    </div>
  </div>
  <div class="columns">
    <TextField label={t('kind.database')} mono bind:value={connection.database} />
    <TextField label={t('kind.user')} mono bind:value={connection.user} />
  </div>
  <CredentialFields
    credential={form.credential}
    label={t('auth.password')}
    integrated={form.engine.signIns.includes('integrated')}
  />
{/if}
