<script lang="ts">
  import { Discover, ParseURL, type api } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { Task, watched } from '../../lib/task.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import Badge from '../../ui/Badge.svelte';
  import Button from '../../ui/Button.svelte';
  import Dialog from '../../ui/Dialog.svelte';
  import Empty from '../../ui/Empty.svelte';
  import { Check, Radar } from '../../ui/icons';
  import Loaded from '../../ui/Loaded.svelte';
  import Problem from '../../ui/Problem.svelte';
  import { ConnectionForm } from './form.svelte';

  let { onchoose, onclose }: { onchoose: (form: ConnectionForm) => void; onclose: () => void } = $props();
  const found = watched(Discover);
  const choosing = new Task();

  async function choose({ name, url }: api.Discovered) {
    const form = new ConnectionForm();
    form.adopt(await ParseURL(url));
    form.connection.name = name;
    onclose();
    onchoose(form);
  }
</script>

<Dialog title={t('discover.title')} width={660} {onclose}>
  <p class="muted">{t('discover.text')}</p>
  <Loaded task={found}>
    {#snippet children(databases)}
      {#if databases.length > 0}
        <div class="framed">
          <table>
            <tbody>
              {#each databases as database (database.url)}
                <tr>
                  <td class="break">
                    <p>
                      <strong>{database.name}</strong>
                      <span class="muted">{workspace.engine(database.engine).title}</span>
                    </p>
                    <code class="muted">{database.url}</code>
                  </td>
                  <td class="number">
                    {#if database.addedAs}
                      <Badge label={t('import.exists')} title={database.addedAs} icon={Check} tone="good" />
                    {:else}
                      <Button label={t('common.add')} onclick={() => choosing.run(() => choose(database))} />
                    {/if}
                  </td>
                </tr>
              {/each}
            </tbody>
          </table>
        </div>
      {:else}
        <Empty icon={Radar} title={t('discover.empty')} />
      {/if}
    {/snippet}
  </Loaded>
  {#snippet outcome()}{#if choosing.problem}<Problem problem={choosing.problem} />{/if}{/snippet}
  {#snippet footer()}<Button label={t('common.close')} data-autofocus onclick={onclose} />{/snippet}
</Dialog>
