<script lang="ts">
  import { t } from '../lib/i18n.svelte';
  import { navigation } from '../lib/navigation.svelte';
  import { preferences } from '../lib/preferences.svelte';
  import { workspace } from '../lib/workspace.svelte';
  import Button from '../ui/Button.svelte';
  import { Check, ChevronRight, X } from '../ui/icons';

  const steps = $derived([
    { name: 'connect', done: workspace.connections.length > 0, go: () => navigation.go('connections') },
    { name: 'grant', done: !!workspace.current?.rules, go: () => navigation.go('permissions') },
    { name: 'client', done: false, go: () => navigation.goToSettings('client') },
  ] as const);
  const next = $derived(steps.find((step) => !step.done));
</script>

<aside class="row" aria-label={t('steps.title')}>
  {#each steps as step, index (step.name)}
    {#if index > 0}<ChevronRight class="muted" />{/if}
    <button class={['row', { done: step.done }]} aria-current={step === next ? 'step' : undefined} onclick={step.go}>
      <span class="mark">
        {#if step.done}<Check />{:else}{index + 1}{/if}
      </span>
      <span class="clip">{t(`steps.${step.name}`)}</span>
    </button>
  {/each}
  <span class="grow"></span>
  <Button
    label={t('steps.hide')}
    icon={X}
    look="quiet"
    compact
    onclick={() => preferences.change({ guideDone: true })}
  />
</aside>

<style>
  aside {
    flex: none;
    gap: 2px;
    padding: 5px 8px;
    background: var(--sunken);
    border-top: 1px solid var(--line);
  }
  button {
    padding: 4px 8px;
    color: var(--muted);
    border-radius: var(--radius);
  }
  button:hover {
    background: var(--hover);
  }
  .mark {
    display: grid;
    flex: none;
    place-items: center;
    width: 20px;
    height: 20px;
    font-size: 11px;
    font-weight: 600;
    background: var(--hover);
    border-radius: 50%;
  }
  .mark :global(svg.lucide) {
    width: 12px;
    stroke-width: 3;
  }
  .done .mark {
    color: var(--good);
    background: var(--good-soft);
  }
  [aria-current] {
    font-weight: 600;
    color: var(--text);
  }
  [aria-current] .mark {
    color: #fff;
    background: var(--accent-fill);
  }
</style>
