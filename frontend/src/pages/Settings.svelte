<script lang="ts">
  import { t } from '../lib/i18n.svelte';
  import { navigation } from '../lib/navigation.svelte';
  import Page from '../ui/Page.svelte';
  import Tabs from '../ui/Tabs.svelte';
  import General from './settings/General.svelte';
  import Storage from './settings/Storage.svelte';
  import Tokens from './settings/Tokens.svelte';
  import Wizard from './settings/Wizard.svelte';

  const parts = { general: General, client: Wizard, tokens: Tokens, storage: Storage };
  const names = Object.keys(parts) as (keyof typeof parts)[];
  const Part = $derived(parts[navigation.settings]);
</script>

<Page title={t('page.settings')}>
  <Tabs
    label={t('page.settings')}
    bind:value={navigation.settings}
    tabs={names.map((name) => [name, t(`settings.${name}`)])}
  >
    <div class="scroll"><div class="sheet"><Part /></div></div>
  </Tabs>
</Page>

<style>
  .sheet {
    max-width: 960px;
    padding: 4px 24px;
  }
</style>
