<script lang="ts">
  import { Copy as copyText } from '../lib/api';
  import { t } from '../lib/i18n.svelte';
  import { toasts } from '../lib/toasts.svelte';
  import Button from './Button.svelte';
  import { Check, Copy } from './icons';

  interface Props {
    text: string;
    /** Makes it a full button. */
    label?: string;
    oncopy?: () => void;
  }
  let { text, label, oncopy }: Props = $props();
  let copied = $state(false);

  async function copy() {
    await copyText(text);
    copied = true;
    setTimeout(() => (copied = false), 1500);
    oncopy?.();
  }
</script>

<Button
  label={copied ? t('common.copied') : (label ?? t('common.copy'))}
  icon={copied ? Check : Copy}
  look={label ? 'primary' : 'quiet'}
  compact={!label}
  onclick={() => toasts.attempt(copy)}
/>
