<script lang="ts">
  import { PlanUndo, Undo, type api } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import { visible } from '../../lib/visible';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Code from '../../ui/Code.svelte';
  import Loaded from '../../ui/Loaded.svelte';

  let { record, onclose }: { record: api.LogRecord; onclose: () => void } = $props();
  const plan = watched(() => PlanUndo(record.undo));
  const effects = ['restored', 'reverted', 'removed'] as const;
</script>

<ActionDialog
  title={t('undo.title', { connection: record.connection })}
  label={t('logs.undo')}
  danger
  width={560}
  disabled={!plan.value}
  action={() => Undo(record.undo).then(() => toasts.done(t('undo.done')))}
  {onclose}
>
  <Code label={t('common.statement')} text={record.sql} copy={false} />
  <Loaded task={plan}>
    {#snippet children(tables)}
      <div class="framed">
        <table>
          <tbody>
            {#each tables as table, index (index)}
              {#each effects.filter((effect) => table[effect] > 0) as effect (effect)}
                <tr>
                  <td class="mono break">{visible(table.table)}</td>
                  <td class="number">{t(`undo.${effect}`, { count: table[effect] })}</td>
                </tr>
              {/each}
            {/each}
          </tbody>
        </table>
      </div>
    {/snippet}
  </Loaded>
</ActionDialog>
