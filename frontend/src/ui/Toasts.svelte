<script lang="ts">
  import { t } from '../lib/i18n.svelte';
  import { toasts } from '../lib/toasts.svelte';
  import Button from './Button.svelte';
  import { X } from './icons';
  import Notice from './Notice.svelte';
</script>

<div class="toasts stack tight" aria-live="polite">
  {#each toasts.shown as { id, failed, headline, details } (id)}
    <div class="toast">
      <Notice tone={failed ? 'bad' : 'good'} {headline} {details} />
      <Button label={t('common.close')} icon={X} look="quiet" compact onclick={() => toasts.dismiss(id)} />
    </div>
  {/each}
</div>

<style>
  .toasts {
    position: fixed;
    bottom: 80px;
    left: 50%;
    z-index: 5;
    align-items: center;
    max-width: 460px;
    translate: -50%;
  }
  .toast {
    display: flex;
    padding-right: 4px;
    background: var(--raised);
    border-radius: 8px;
    box-shadow: var(--shadow);
  }
  .toast :global(.notice) {
    background: none;
  }
  .toast :global(button) {
    margin-top: 3px;
  }
</style>
