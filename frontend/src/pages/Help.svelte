<script lang="ts">
  import { t } from '../lib/i18n.svelte';
  import Page from '../ui/Page.svelte';
  import Prose from '../ui/Prose.svelte';
  import Scroller from '../ui/Scroller.svelte';

  const topics = ['start', 'rules', 'shields', 'writes', 'logs', 'clients', 'trouble', 'keys'] as const;
  let shown = $state<(typeof topics)[number]>('start');
</script>

<Page title={t('page.help')}>
  <div class="help">
    <nav aria-label={t('help.topics')}>
      {#each topics as topic (topic)}
        <button aria-current={topic === shown} onclick={() => (shown = topic)}>{t(`help.${topic}.title`)}</button>
      {/each}
    </nav>
    {#key shown}
      <Scroller label={t(`help.${shown}.title`)} class="scroll" style="padding: 24px 32px">
        <article class="prose">
          <h2>{t(`help.${shown}.title`)}</h2>
          <Prose text={t(`help.${shown}.body`)} />
        </article>
      </Scroller>
    {/key}
  </div>
</Page>

<style>
  .help {
    display: flex;
    height: 100%;
  }
  nav {
    flex: 0 0 200px;
    padding: 8px;
    overflow: auto;
    border-right: 1px solid var(--line);
  }
  button {
    display: block;
    width: 100%;
    padding: 6px 10px;
    border-radius: var(--radius);
  }
  button:hover {
    background: var(--hover);
  }
  button[aria-current='true'] {
    font-weight: 500;
    background: var(--selected);
  }
</style>
