<script lang="ts">
  import { TestConnection, type api } from '../../lib/api';
  import { formatNumber, t } from '../../lib/i18n.svelte';
  import { navigation } from '../../lib/navigation.svelte';
  import { Task } from '../../lib/task.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import Button from '../../ui/Button.svelte';
  import ConnectionName from '../../ui/ConnectionName.svelte';
  import { Pencil, Plug, ShieldCheck, Trash } from '../../ui/icons';
  import Scroller from '../../ui/Scroller.svelte';
  import { sourceOf } from './form.svelte';
  import TestResult from './TestResult.svelte';

  let { entry, onedit, onremove }: { entry: api.ConnectionEntry; onedit: () => void; onremove: () => void } = $props();
  const test = new Task<api.TestReport>();
  const { connection } = $derived(entry);
  const limits = $derived({ ...workspace.overview.value?.defaultLimits, ...connection.limits });
  const onOrOff = (on?: boolean) => t(on ? 'common.on' : 'common.off');
  const network = $derived([
    [t('connection.address'), entry.address],
    ...(workspace.engine(connection.engine).fields.includes('file')
      ? []
      : [
          [t('connection.authentication'), t(`auth.${sourceOf(connection.auth)}`)],
          [t('connection.tls'), connection.tls.mode || t('tls.auto')],
          [t('connection.ssh'), connection.ssh?.target ?? onOrOff(false)],
        ]),
    [t('connection.description'), connection.description],
  ]);
  const safety = $derived([
    [t('limits.rows'), formatNumber(limits.max_rows ?? 0)],
    [t('limits.timeout'), formatNumber(limits.timeout_seconds ?? 0)],
    [t('safety.undo'), onOrOff(!connection.no_undo)],
    [t('safety.hold'), onOrOff(connection.hold_new_objects)],
    [t('safety.scrub'), onOrOff(connection.scrub_text)],
  ]);
</script>

<section aria-label={connection.name}>
  <div class="bar">
    <h2 class="grow"><ConnectionName {...connection} /></h2>
    <Button
      label={t('common.test')}
      icon={Plug}
      busy={test.busy}
      onclick={() => test.run(() => TestConnection({ connection, password: '', sshPassword: '' }))}
    />
    <Button label={t('common.edit')} icon={Pencil} onclick={onedit} />
    <Button
      label={t(entry.rules > 0 ? 'page.permissions' : 'steps.grant')}
      icon={ShieldCheck}
      look={entry.rules > 0 ? 'plain' : 'primary'}
      onclick={() => navigation.go('permissions')}
    />
    <Button label={t('common.remove')} icon={Trash} compact onclick={onremove} />
  </div>
  <Scroller label={t('logs.details')} class="scroll padded stack">
    <TestResult {test} />
    <div class="columns">
      {#each [network, safety] as facts, side (side)}
        <dl class="facts">
          {#each facts as [name, value], index (index)}
            {#if value}<dt>{name}</dt>
              <dd>{value}</dd>{/if}
          {/each}
        </dl>
      {/each}
    </div>
  </Scroller>
</section>

<style>
  section {
    display: flex;
    flex: 1 0 220px;
    flex-direction: column;
    min-height: 0;
    border-top: 1px solid var(--edge);
  }
  .bar {
    padding-left: 16px;
    background: var(--sunken);
  }
  .columns {
    grid-template-columns: minmax(0, 3fr) minmax(0, 2fr);
    gap: 32px;
    max-width: 1100px;
  }
  .facts + .facts {
    grid-template-columns: fit-content(75%) minmax(0, 1fr);
  }
</style>
