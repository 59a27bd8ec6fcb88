<script lang="ts">
  import { Build } from '../lib/api';
  import logo from '../../../build/appicon.svg';
  import { t } from '../lib/i18n.svelte';
  import { navigation } from '../lib/navigation.svelte';
  import { productName } from '../lib/product';
  import { watched } from '../lib/task.svelte';
  import Button from '../ui/Button.svelte';
  import { Scale } from '../ui/icons';
  import Page from '../ui/Page.svelte';

  const build = watched(Build);
  const licence = 'GPL-3.0-only';
</script>

<Page title={t('page.about')}>
  <div class="scroll pane">
    <div class="about stack">
      <img src={logo} alt="" width="96" height="96" />
      <div>
        <h2>{productName}</h2>
        <p class="muted">{t('about.tagline')}</p>
      </div>
      <dl class="facts">
        <dt>{t('about.version')}</dt>
        <dd class="mono">{build.value?.version}</dd>
        <dt>{t('about.platform')}</dt>
        <dd class="mono">{build.value?.platform}</dd>
        <dt>{t('about.engines')}</dt>
        <dd>{build.value?.engines.map(({ title }) => title).join(', ')}</dd>
        <dt>{t('legal.licence')}</dt>
        <dd>{licence}</dd>
      </dl>
      <p class="small muted">{t('about.free')}<br />{t('about.translations')}</p>
      <Button label={t('page.legal')} icon={Scale} onclick={() => navigation.go('legal')} />
    </div>
  </div>
</Page>

<style>
  .about {
    align-items: center;
    max-width: 540px;
    margin: auto;
    padding: 20px;
    text-align: center;
  }
  h2 {
    font-size: 22px;
  }
  dl {
    align-items: baseline;
    width: 100%;
    padding: 14px 20px;
    text-align: start;
    background: var(--sunken);
    border: 1px solid var(--line);
    border-radius: 8px;
  }
</style>
