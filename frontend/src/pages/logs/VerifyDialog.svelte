<script lang="ts">
  import { VerifyLog } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import Button from '../../ui/Button.svelte';
  import Code from '../../ui/Code.svelte';
  import Dialog from '../../ui/Dialog.svelte';
  import Loaded from '../../ui/Loaded.svelte';
  import Notice from '../../ui/Notice.svelte';

  let { onclose }: { onclose: () => void } = $props();
  const verdict = watched(VerifyLog);
</script>

<Dialog title={t('logs.verify')} {onclose}>
  <Loaded task={verdict}>
    {#snippet children({ records, head })}
      <Notice tone="good" headline={t('logs.intact')} details={[t('logs.verified', { count: records })]} />
      {#if records > 0}
        <p class="muted">{t('logs.head')}</p>
        <Code label={t('logs.head')} text={head} />
      {/if}
    {/snippet}
  </Loaded>
  {#snippet footer()}<Button label={t('common.close')} data-autofocus onclick={onclose} />{/snippet}
</Dialog>
