<script lang="ts">
  import { Check } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { settled, watched } from '../../lib/task.svelte';
  import { withStores } from '../../lib/workspace.svelte';
  import Field from '../../ui/Field.svelte';
  import Loaded from '../../ui/Loaded.svelte';
  import Notice from '../../ui/Notice.svelte';
  import Problem from '../../ui/Problem.svelte';
  import type { Explorer } from './explorer.svelte';
  import Reached from './Reached.svelte';

  let { explorer, sql = $bindable() }: { explorer: Explorer; sql: string } = $props();
  const example = 'SELECT * FROM orders';
  const typed = settled(() => sql.trim(), 350);
  const check = watched(async () =>
    typed.value ? withStores(() => Check(explorer.connection, explorer.role, typed.value)) : undefined,
  );
</script>

<div class="scroll padded stack">
  <Field label={t('common.statement')} hint={t('check.hint')}>
    {#snippet children(control)}
      <textarea {...control} class="mono" rows="5" spellcheck="false" placeholder={example} bind:value={sql}></textarea>
    {/snippet}
  </Field>
  <Loaded task={check}>
    {#snippet children({ objects, refusal })}
      {#if refusal}<Problem problem={refusal} />{:else}<Notice tone="good" headline={t('check.passes')} />{/if}
      {#if objects.length > 0}<Reached {objects} />{/if}
    {/snippet}
  </Loaded>
</div>
