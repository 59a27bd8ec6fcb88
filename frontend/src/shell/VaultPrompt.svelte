<script lang="ts">
  import { UnlockVault, Vault } from '../lib/api';
  import { t } from '../lib/i18n.svelte';
  import { watched } from '../lib/task.svelte';
  import ActionDialog from '../ui/ActionDialog.svelte';
  import TextField from '../ui/TextField.svelte';

  let { answer }: { answer: (unlocked: boolean) => void } = $props();
  const vault = watched(Vault);
  const creating = $derived(vault.value?.exists === false);
  let password = $state('');
  let again = $state('');
  let unlocked = false;
</script>

<ActionDialog
  title={t(creating ? 'vault.create' : 'vault.unlock')}
  label={t(creating ? 'vault.create' : 'vault.unlock')}
  width={440}
  disabled={!password || (creating && password !== again)}
  action={() => UnlockVault(password).then(() => (unlocked = true))}
  onclose={() => answer(unlocked)}
>
  <p class="muted">{t(creating ? 'vault.createText' : 'vault.unlockText')}</p>
  <TextField label={t('vault.password')} type="password" data-autofocus bind:value={password} />
  {#if creating}<TextField label={t('vault.again')} type="password" bind:value={again} />{/if}
</ActionDialog>
