<!-- A dialog that ends in one action: it closes when that succeeds, and shows why when it fails. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import { t } from '../lib/i18n.svelte';
  import { Task } from '../lib/task.svelte';
  import Button from './Button.svelte';
  import Dialog from './Dialog.svelte';
  import Problem from './Problem.svelte';

  interface Props {
    title: string;
    label: string;
    action: () => Promise<unknown>;
    onclose: () => void;
    /** Makes Cancel the default. */
    danger?: boolean;
    disabled?: boolean;
    width?: number;
    height?: number;
    children: Snippet;
    extra?: Snippet;
    result?: Snippet;
  }
  let { label, action, onclose, danger, disabled, children, extra, result, ...frame }: Props = $props();
  const task = new Task();

  async function submit() {
    const close = onclose;
    if (!task.busy && !disabled && (await task.run(action))) close();
  }
</script>

<Dialog {...frame} {onclose} onsubmit={submit}>
  {@render children()}
  {#snippet outcome()}
    {#if task.problem}<Problem problem={task.problem} />{:else}{@render result?.()}{/if}
  {/snippet}
  {#snippet footer()}
    <div class="row grow" role="presentation" onclickcapture={() => task.busy || task.reset()}>{@render extra?.()}</div>
    <Button label={t('common.cancel')} onclick={onclose} data-autofocus={danger ? '' : undefined} />
    <Button {label} type="submit" look={danger ? 'danger' : 'primary'} busy={task.busy} {disabled} />
  {/snippet}
</Dialog>
