<script lang="ts">
  import { PlanUndo, Undo } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import { visible } from '../../lib/visible';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Code from '../../ui/Code.svelte';
  import Loaded from '../../ui/Loaded.svelte';

  let { id, connection, sql, onclose }: { id: number; connection: string; sql: string; onclose: () => void } = $props();
  const plan = watched(() => PlanUndo(id));
  const effects = ['restored', 'reverted', 'removed'] as const;
</script>

<ActionDialog
  title={t('undo.title', { connection })}
  label={t('logs.undo')}
  danger
  width={560}
  disabled={!plan.value}
  action={() => Undo(id).then(() => toasts.done(t('undo.done')))}
  {onclose}
>
  <Code label={t('common.statement')} text={sql} copy={false} />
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
