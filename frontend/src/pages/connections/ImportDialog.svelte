<script lang="ts">
  import { Import } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { explain, sentence } from '../../lib/problem';
  import { settled, watched } from '../../lib/task.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Badge from '../../ui/Badge.svelte';
  import FileField from '../../ui/FileField.svelte';
  import Loaded from '../../ui/Loaded.svelte';

  let { onclose }: { onclose: () => void } = $props();
  let file = $state('');
  const chosen = settled(() => file.trim(), 400);
  const entries = watched(async () => (chosen.value ? Import(chosen.value, true) : undefined));
  const count = $derived(entries.value?.filter((entry) => entry.status === 'new').length ?? 0);
  const looks = {
    new: ['import.new', 'good'],
    failed: ['logs.family.failed', 'bad'],
  } as const;
  let surprised = false;

  // The dialog stays open when something that the dry run accepted could not be added after all.
  async function add() {
    const wanted = count;
    entries.value = await Import(chosen.value, false);
    surprised = entries.value.filter((entry) => entry.status === 'added').length < wanted;
    await workspace.refresh();
  }

  function close() {
    if (!surprised) onclose();
    surprised = false;
  }
</script>

<ActionDialog
  title={t('import.title')}
  label={t('import.add', { count })}
  width={660}
  disabled={count === 0 || chosen.value !== file.trim()}
  action={add}
  onclose={close}
>
  <FileField label={t('import.file')} hint={t('import.hint')} bind:value={() => file, (path) => (file = path ?? '')} />
  <Loaded task={entries}>
    {#snippet children(list)}
      <div class="framed">
        <table>
          <tbody>
            {#each list as { name, engine, address, status, problem, notes }, index (index)}
              {const [label, tone] = $derived(looks[status as keyof typeof looks] ?? ['import.exists', 'muted'])}
              <tr>
                <td class="break">
                  <p><strong>{name}</strong> <span class="muted">{workspace.engine(engine).title}</span></p>
                  <code class="muted">{address}</code>
                  {#if problem}
                    {const { headline, details } = $derived(explain(problem))}
                    <p class="small bad">{[headline, ...details].join(' · ')}</p>
                  {/if}
                  {#each notes as note, at (at)}<p class="small wait">{sentence(note)}</p>{/each}
                </td>
                <td class="number"><Badge label={t(label)} {tone} /></td>
              </tr>
            {/each}
          </tbody>
        </table>
      </div>
    {/snippet}
  </Loaded>
</ActionDialog>
