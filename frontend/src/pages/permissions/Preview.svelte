<script lang="ts">
  import { Preview } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { settled, watched } from '../../lib/task.svelte';
  import { withStores } from '../../lib/workspace.svelte';
  import Loaded from '../../ui/Loaded.svelte';
  import RowsTable from '../../ui/RowsTable.svelte';
  import type { Explorer } from './explorer.svelte';

  let { explorer, schema, table, focus }: { explorer: Explorer; schema: string; table: string; focus?: string } =
    $props();
  // One read for each change, and none for a table that the selection only passes.
  const wanted = settled(
    () => withStores(() => [explorer.connection, explorer.role, schema, table] as const),
    250,
    null,
  );
  const preview = watched(async () => (wanted.value ? Preview(...wanted.value) : undefined));
</script>

<section class="stack tight">
  <h3>{t('inspector.preview')}</h3>
  <Loaded task={preview}>
    {#snippet children({ columns, rows, masked })}
      <RowsTable label={t('inspector.preview')} {columns} {rows} {masked} {focus} />
      {#if rows.length === 0}<p class="small muted">{t('common.rows', { count: 0 })}</p>{/if}
    {/snippet}
  </Loaded>
</section>
