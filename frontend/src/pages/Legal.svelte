<script lang="ts">
  import { currentLocale, t } from '../lib/i18n.svelte';
  import Notice from '../ui/Notice.svelte';
  import Page from '../ui/Page.svelte';
  import Scroller from '../ui/Scroller.svelte';
  import Tabs from '../ui/Tabs.svelte';
  import Guide from './legal/Guide.svelte';
  import Licence from './legal/Licence.svelte';
  import Privacy from './legal/Privacy.svelte';
  import Risk from './legal/Risk.svelte';

  const texts = { guide: Guide, risk: Risk, privacy: Privacy, licence: Licence };
  const names = Object.keys(texts) as (keyof typeof texts)[];
  let shown = $state<keyof typeof texts>('guide');
  const Text = $derived(texts[shown]);
</script>

<Page title={t('page.legal')}>
  <Tabs label={t('page.legal')} bind:value={shown} tabs={names.map((name) => [name, t(`legal.${name}`)])}>
    {#key shown}
      <Scroller label={t(`legal.${shown}`)} class="scroll stack" style="padding: 24px 32px">
        {#if currentLocale() !== 'en-US'}
          <div class="prose"><Notice tone="muted" headline={t('legal.englishOnly')} /></div>
        {/if}
        <article class="prose" lang="en"><Text /></article>
      </Scroller>
    {/key}
  </Tabs>
</Page>
