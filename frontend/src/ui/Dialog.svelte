<script lang="ts">
  import { Dialog } from 'bits-ui';
  import type { Snippet } from 'svelte';

  interface Props {
    title: string;
    width?: number;
    /** A fixed height, for content that would otherwise make the dialog jump. */
    height?: number;
    /** Stands above every other dialog. */
    urgent?: boolean;
    onclose: () => void;
    onsubmit?: () => void;
    aside?: Snippet;
    children: Snippet;
    /** Stays in view above the buttons. */
    outcome?: Snippet;
    footer: Snippet;
  }
  let { title, width = 520, height, urgent, onclose, onsubmit, aside, children, outcome, footer }: Props = $props();
  let form = $state<HTMLFormElement>();

  function focusFirst(event: Event) {
    const marked = form?.querySelector<HTMLElement>('[data-autofocus]');
    if (!marked) return;
    event.preventDefault();
    marked.focus();
  }

  function submit(event: SubmitEvent) {
    event.preventDefault();
    onsubmit?.();
  }
</script>

<Dialog.Root bind:open={() => true, (open) => open || onclose()}>
  <Dialog.Portal>
    <Dialog.Overlay class={['dialog-veil', { urgent }]} />
    <Dialog.Content
      class={['dialog', { urgent }]}
      style={{ width: `${width}px`, height: height && `${height}px` }}
      interactOutsideBehavior="ignore"
      preventScroll={false}
      onOpenAutoFocus={focusFirst}
    >
      <form bind:this={form} onsubmit={submit} autocomplete="off" spellcheck="false">
        <div class="head row">
          <Dialog.Title level={2} class="dialog-title grow break">{title}</Dialog.Title>
          {@render aside?.()}
        </div>
        <div class="body stack">{@render children()}</div>
        <div class="outcome stack tight">{@render outcome?.()}</div>
        <div class="foot row wrap">{@render footer()}</div>
      </form>
    </Dialog.Content>
  </Dialog.Portal>
</Dialog.Root>

<style>
  :global(.dialog-veil),
  :global(.dialog) {
    position: fixed;
    z-index: 10;
  }
  :global(.dialog-veil) {
    inset: 0;
    background: var(--veil);
  }
  :global(.dialog) {
    top: 50%;
    left: 50%;
    display: flex;
    max-width: calc(100vw - 32px);
    max-height: calc(100vh - 32px);
    background: var(--raised);
    border-radius: 10px;
    box-shadow: var(--shadow);
    transform: translate(-50%, -50%);
  }
  :global(.dialog.urgent),
  :global(.dialog-veil.urgent) {
    z-index: 40;
  }
  :global(.dialog-title) {
    font-size: 15px;
    font-weight: 600;
  }
  form {
    display: flex;
    flex: 1;
    flex-direction: column;
    min-width: 0;
  }
  .head {
    padding: 16px 20px 8px;
  }
  .body {
    flex: 1 1 auto;
    min-height: 0;
    padding: 4px 20px 16px;
    overflow: auto;
  }
  .outcome {
    flex: none;
    max-height: 150px;
    margin: 8px 20px 12px;
    overflow: auto;
  }
  .outcome:empty {
    display: none;
  }
  .foot {
    justify-content: flex-end;
    padding: 12px 20px;
    border-top: 1px solid var(--line);
  }
</style>
