<script lang="ts">
  import { t, term } from '../../lib/i18n.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import Notice from '../../ui/Notice.svelte';
  import Segments from '../../ui/Segments.svelte';
  import type { main, policy } from '../../wailsjs/go/models';
  import type { Explorer } from './explorer.svelte';

  interface Props {
    explorer: Explorer;
    node: main.TreeNode;
    column: string;
    shields: policy.Shield[];
  }
  let { explorer, node, column, shields }: Props = $props();
  const onColumn = $derived(shields.filter((shield) => shield.column?.toLowerCase() === column.toLowerCase()));
  const own = $derived(onColumn.filter((shield) => (shield.role ?? '') === explorer.role));
  const current = $derived(own.find((shield) => shield.treatment === 'hide') ?? own[0]);
  const styles = ['redact', 'last4', 'hash'] as const;
  const style = $derived(styles.find((name) => name === current?.style) ?? 'redact');

  const set = (treatment: string, style?: string) =>
    toasts.attempt(() => explorer.replaceShields(own, node, treatment ? { treatment, column, style } : undefined));
</script>

<Segments
  label={t('shield.column')}
  bind:value={() => current?.treatment ?? '', (treatment) => set(treatment, treatment === 'mask' ? style : undefined)}
  options={[['', t('shield.none')], ['mask', t('shield.mask')], ['hide', t('shield.hide')]]}
/>
{#if current?.treatment === 'mask'}
  <div class="stack tight">
    <Segments
      label={t('shield.style')}
      bind:value={() => style, (chosen) => set('mask', chosen)}
      options={styles.map((name) => [name, term('style', name)])}
    />
    <p class="small muted">{t(`style.${style}Hint`)}</p>
  </div>
{/if}
{#if onColumn.length > own.length}<Notice tone="muted" headline={t('shield.everybody')} />{/if}
