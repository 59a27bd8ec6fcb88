<!-- What `drawbridge undo --list` lists. -->
<script lang="ts">
  import { Writes, type api } from '../../lib/api';
  import { formatShortMoment, t, term } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import { visible } from '../../lib/visible';
  import Badge from '../../ui/Badge.svelte';
  import Button from '../../ui/Button.svelte';
  import DataGrid from '../../ui/DataGrid.svelte';
  import Dialog from '../../ui/Dialog.svelte';
  import Empty from '../../ui/Empty.svelte';
  import { Undo2 } from '../../ui/icons';
  import Loaded from '../../ui/Loaded.svelte';
  import Notice from '../../ui/Notice.svelte';
  import UndoDialog from './UndoDialog.svelte';

  let { connection, onclose }: { connection: string; onclose: () => void } = $props();
  const writes = watched(() => Writes(connection));
  let selectedID = $state(0);
  const selected = $derived(writes.value?.find(({ id }) => id === selectedID));
  let undoing = $state.raw<api.Write>();

  const undo = (write?: api.Write) => (undoing = write?.state === 'undoable' ? write : undefined);

  function undone() {
    undoing = undefined;
    void writes.run(() => Writes(connection));
  }
</script>

<Dialog title={t('writes.title')} width={820} height={520} {onclose}>
  <div class="list pane">
    <Loaded task={writes}>
      {#snippet children(list)}
        {#if list.length > 0}
          <DataGrid
            label={t('writes.title')}
            items={list}
            columns={[
              { name: 'time', label: t('logs.time'), flex: '0 0 136px' },
              { name: 'state', label: t('logs.undo'), flex: '0 0 132px' },
              { name: 'identity', label: t('common.identity'), flex: '0 0 88px' },
              { name: 'sql', label: t('common.statement'), flex: '1' },
              { name: 'rows', label: t('logs.rows'), flex: '0 0 56px', number: true },
            ]}
            isSelected={({ id }) => id === selectedID}
            onselect={({ id }) => (selectedID = id)}
            onopen={undo}
          >
            {#snippet cell(write, column)}
              {#if column === 'time'}<span class="small muted number">{formatShortMoment(write.time)}</span>
              {:else if column === 'state'}
                <Badge label={term('write', write.state)} tone={write.state === 'undoable' ? 'good' : 'muted'} />
              {:else if column === 'identity'}{visible(write.identity)}
              {:else if column === 'sql'}<span class="mono">{visible(write.sql.slice(0, 300))}</span>
              {:else}{write.rows}{/if}
            {/snippet}
          </DataGrid>
        {:else}
          <Empty icon={Undo2} title={t('writes.empty')} text={t('go:undo.none.hint')} />
        {/if}
      {/snippet}
    </Loaded>
  </div>
  {#snippet outcome()}
    {#if selected?.reason}<Notice tone="wait" headline={t('approval.noUndo')} details={[selected.reason]} />{/if}
  {/snippet}
  {#snippet footer()}
    <Button label={t('common.close')} data-autofocus onclick={onclose} />
    <Button
      label={t('logs.undo')}
      icon={Undo2}
      disabled={selected?.state !== 'undoable'}
      onclick={() => undo(selected)}
    />
  {/snippet}
</Dialog>
{#if undoing}<UndoDialog id={undoing.id} {connection} sql={undoing.sql} onclose={undone} />{/if}

<style>
  div.list {
    flex: 1 1 0;
  }
</style>
