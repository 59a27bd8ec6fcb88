<script lang="ts">
  import { t } from '../../lib/i18n.svelte';
  import { colours } from '../../ui/colours';
  import TextField from '../../ui/TextField.svelte';
  import type { ConnectionForm } from './form.svelte';

  let { form }: { form: ConnectionForm } = $props();
  const connection = $derived(form.connection);
  const names = Object.keys(colours) as (keyof typeof colours)[];
  const usualTags = ['production', 'staging', 'development'];
</script>

<div class="columns">
  <TextField label={t('common.name')} placeholder={form.suggestedName} bind:value={connection.name} />
  <div class="marks">
    <TextField label={t('connection.tag')} suggestions={usualTags} bind:value={connection.tag} />
    <fieldset>
      <legend>{t('connection.colour')}</legend>
      <div class="row">
        {#each names as name (name)}
          <input
            type="radio"
            name="colour"
            aria-label={t(`colour.${name}`)}
            title={t(`colour.${name}`)}
            style:--swatch={colours[name]}
            checked={(connection.colour || 'grey') === name}
            onchange={() => (connection.colour = name)}
          />
        {/each}
      </div>
    </fieldset>
  </div>
</div>
<TextField
  label={t('connection.description')}
  placeholder={t('connection.descriptionHint')}
  bind:value={connection.description}
/>

<style>
  .marks {
    display: grid;
    grid-template-columns: minmax(0, 1fr) auto;
    gap: 12px;
  }
  legend {
    margin-bottom: 4px;
    font-weight: 500;
    color: var(--text);
  }
  .row {
    gap: 8px;
    height: 28px;
  }
  input[type='radio'] {
    appearance: none;
    width: 16px;
    height: 16px;
    background: var(--swatch);
    border: 0;
    border-radius: 50%;
  }
  input:checked {
    box-shadow:
      0 0 0 2px var(--raised),
      0 0 0 3.5px var(--swatch);
  }
  input[type='radio']:focus-visible {
    outline-offset: 4px;
  }
</style>
