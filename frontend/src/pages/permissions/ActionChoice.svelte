<script lang="ts">
  import { t, term } from '../../lib/i18n.svelte';
  import Notice from '../../ui/Notice.svelte';
  import { trustWarning } from './saving';

  interface Props {
    label: string;
    type: string;
    possible: string[];
    chosen: string[];
    denying?: boolean;
  }
  let { label, type, possible, chosen = $bindable(), denying = false }: Props = $props();

  const set = (action: string, on: boolean) =>
    (chosen = possible.filter((a) => (a === action ? on : chosen.includes(a))));
</script>

{#if possible.length > 0}
  <fieldset>
    <legend>{label}</legend>
    <div class="row wrap">
      {#each possible as action (action)}
        <label class="row">
          <input
            type="checkbox"
            checked={chosen.includes(action)}
            onchange={(event) => set(action, event.currentTarget.checked)}
          />
          {term('action', action)}
        </label>
      {/each}
    </div>
  </fieldset>
  {#if chosen.includes('trust') && !denying}<Notice tone="wait" headline={trustWarning(type)} />{/if}
  {#if chosen.includes('override')}<Notice tone="wait" headline={t('rule.overrideHint')} />{/if}
{/if}

<style>
  legend {
    margin-bottom: 6px;
    font-weight: 500;
    color: var(--text);
  }
  .wrap {
    gap: 6px 16px;
  }
  label {
    gap: 6px;
  }
</style>
