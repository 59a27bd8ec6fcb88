<script lang="ts">
  import { t } from '../../lib/i18n.svelte';
  import FileField from '../../ui/FileField.svelte';
  import SelectField from '../../ui/SelectField.svelte';
  import Switch from '../../ui/Switch.svelte';
  import TextField from '../../ui/TextField.svelte';
  import CredentialFields from './CredentialFields.svelte';
  import type { ConnectionForm } from './form.svelte';

  let { form, part }: { form: ConnectionForm; part: 'tls' | 'ssh' } = $props();
  const tls = $derived(form.connection.tls);
  const modes = ['verify-full', 'verify-ca', 'require', 'prefer', 'disable'] as const;
  const examples = { target: 'user@bastion.example.com:22' };
</script>

{#if part === 'tls'}
  <SelectField
    label={t('tls.mode')}
    hint={tls.mode ? undefined : t('tls.autoHint')}
    bind:value={() => tls.mode ?? '', (mode) => (tls.mode = mode)}
    options={[['', t('tls.auto')], ...modes.map((mode): [string, string] => [mode, t(`tls.${mode}`)])]}
  />
  {#if tls.mode !== 'disable'}
    <FileField label={t('tls.ca')} hint={t('tls.caHint')} bind:value={tls.ca_file} />
    <FileField label={t('tls.certificate')} bind:value={tls.cert_file} />
    <FileField label={t('tls.key')} bind:value={tls.key_file} />
  {/if}
{:else}
  <Switch label={t('ssh.use')} hint={t('ssh.useHint')} bind:checked={form.tunnelled} />
  <fieldset class="stack" disabled={!form.tunnelled}>
    <div class="columns">
      <TextField label={t('ssh.target')} mono placeholder={examples.target} bind:value={form.ssh.target} />
      <TextField label={t('ssh.jumps')} mono bind:value={form.jumps} />
    </div>
    <FileField label={t('ssh.key')} hint={t('ssh.keyHint')} bind:value={form.ssh.key_file} />
    <CredentialFields credential={form.sshCredential} label={t('ssh.password')} />
    <FileField label={t('ssh.knownHosts')} bind:value={form.ssh.known_hosts} />
  </fieldset>
{/if}
