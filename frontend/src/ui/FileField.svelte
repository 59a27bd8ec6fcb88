<script lang="ts">
  import { ChooseFile } from '../lib/api';
  import { t } from '../lib/i18n.svelte';
  import { toasts } from '../lib/toasts.svelte';
  import Button from './Button.svelte';
  import Field from './Field.svelte';
  import { FolderOpen } from './icons';

  let { label, hint, value = $bindable() }: { label: string; hint?: string; value: string | undefined } = $props();
  const browse = () => toasts.attempt(async () => (value = (await ChooseFile(label)) || value));
</script>

<Field {label} {hint}>
  {#snippet children(control)}
    <div class="row">
      <input {...control} class="mono grow" bind:value />
      <Button label={t('common.browse')} icon={FolderOpen} compact onclick={browse} />
    </div>
  {/snippet}
</Field>
