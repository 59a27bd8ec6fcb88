<script lang="ts">
  import { t } from '../../lib/i18n.svelte';
  import SelectField from '../../ui/SelectField.svelte';
  import TextField from '../../ui/TextField.svelte';
  import type { Credential, Source } from './form.svelte';

  let {
    credential,
    label,
    integrated = false,
  }: { credential: Credential; label: string; integrated?: boolean } = $props();
  const sources = $derived<Source[]>([
    'stored',
    'env',
    'command',
    ...(integrated ? ['integrated' as const] : []),
    'none',
  ]);
</script>

<div class="columns">
  <SelectField
    label={t('connection.authentication')}
    bind:value={credential.source}
    options={sources.map((source) => [source, t(`auth.${source}`)])}
  />
  {#if credential.source === 'stored'}
    <TextField
      {label}
      type="password"
      placeholder={credential.stored && t('auth.unchanged')}
      bind:value={credential.password}
    />
  {:else if credential.source === 'env'}
    <TextField label={t('auth.variable')} mono bind:value={credential.env} />
  {:else if credential.source === 'command'}
    <TextField label={t('auth.commandLine')} mono bind:value={credential.command} />
  {:else}
    <span></span>
  {/if}
</div>
