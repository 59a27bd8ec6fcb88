<script lang="ts">
  import { Scan } from '../../lib/api';
  import { t, term } from '../../lib/i18n.svelte';
  import { watched } from '../../lib/task.svelte';
  import { visible } from '../../lib/visible';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Empty from '../../ui/Empty.svelte';
  import { ScanSearch } from '../../ui/icons';
  import Loaded from '../../ui/Loaded.svelte';
  import Notice from '../../ui/Notice.svelte';
  import { changeRules } from './saving';
  import ShieldBadge from './ShieldBadge.svelte';

  let { connection, role, onclose }: { connection: string; role: string; onclose: () => void } = $props();
  const scan = watched(() => Scan(connection, role));
  const declined = $state<boolean[]>([]);
  const shields = $derived(
    (scan.value?.suggestions ?? []).filter((_, at) => !declined[at]).map(({ shield }) => shield),
  );
</script>

<ActionDialog
  title={t('scan.title')}
  label={t('scan.accept', { count: shields.length })}
  width={720}
  disabled={shields.length === 0}
  action={() => changeRules({ shields })}
  {onclose}
>
  <p class="muted">{t('scan.text')}</p>
  <Loaded task={scan}>
    {#snippet children({ suggestions, unread })}
      {#if unread.length > 0}
        <Notice
          tone="wait"
          headline={t('scan.unread', { count: unread.length })}
          details={[unread.slice(0, 10).join(', ')]}
        />
      {/if}
      {#if suggestions.length > 0}
        <div class="framed">
          <table>
            <tbody>
              {#each suggestions as { shield, kind, matched }, at (at)}
                <tr>
                  <td>
                    <label class="row">
                      <input type="checkbox" bind:checked={() => !declined[at], (on) => (declined[at] = !on)} />
                      <code class="break">{visible(`${shield.schema}.${shield.table}.${shield.column}`)}</code>
                    </label>
                  </td>
                  <td>
                    {term('finding', kind.toLowerCase())}
                    <p class="small muted">{matched > 0 ? t('scan.bySample', { count: matched }) : t('scan.byName')}</p>
                  </td>
                  <td class="number">
                    <ShieldBadge treatment={shield.treatment} />
                    <p class="small muted">{term('style', shield.style ?? '')}</p>
                  </td>
                </tr>
              {/each}
            </tbody>
          </table>
        </div>
      {:else}
        <Empty icon={ScanSearch} title={t('scan.empty')} />
      {/if}
    {/snippet}
  </Loaded>
</ActionDialog>
