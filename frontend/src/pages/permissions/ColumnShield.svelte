<script lang="ts">
  import { SetColumnShield, type api } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import Notice from '../../ui/Notice.svelte';
  import Segments from '../../ui/Segments.svelte';
  import type { Explorer } from './explorer.svelte';
  import { saved } from './saving';
  import type { TreeNode } from './tree';

  let { explorer, node, column }: { explorer: Explorer; node: TreeNode; column: api.Column } = $props();
  const current = $derived(column.own);
  const styles = ['redact', 'last4', 'hash'] as const;
  const style = $derived(styles.find((name) => name === current?.style) ?? 'redact');

  const set = (treatment: string, style?: string) =>
    toasts.attempt(() => saved(SetColumnShield({ ...explorer.placeOf(node), column: column.name, treatment, style })));
</script>

<Segments
  label={t('shield.column')}
  bind:value={() => current?.treatment ?? '', (treatment) => set(treatment, treatment === 'mask' ? style : undefined)}
  options={[
    ['', t(column.held ? 'common.none' : 'shield.none')],
    ['mask', t('shield.mask')],
    ['hide', t('shield.hide')],
  ]}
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
{#if column.inherited && !column.held}<Notice tone="muted" headline={t('shield.inherited')} />{/if}
