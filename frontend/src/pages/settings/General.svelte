<script lang="ts">
  import { SetSample } from '../../lib/api';
  import { locales, t } from '../../lib/i18n.svelte';
  import { languageName } from '../../lib/locale';
  import { preferences } from '../../lib/preferences.svelte';
  import { toasts } from '../../lib/toasts.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import Segments from '../../ui/Segments.svelte';
  import SelectField from '../../ui/SelectField.svelte';
  import Switch from '../../ui/Switch.svelte';
  import Section from './Section.svelte';

  const languages = locales.map((locale): [string, string] => [locale, languageName(locale)]);
  languages.sort((a, b) => a[1].localeCompare(b[1]));
  const setSample = (on?: boolean) => toasts.attempt(() => SetSample(!!on).then(() => workspace.refresh()));
</script>

<Section title={t('settings.theme')}>
  <Segments
    label={t('settings.theme')}
    bind:value={() => preferences.current.theme, (theme) => preferences.change({ theme })}
    options={[
      ['', t('settings.system')],
      ['light', t('settings.light')],
      ['dark', t('settings.dark')],
    ]}
  />
</Section>
<Section title={t('settings.language')}>
  <SelectField
    bare
    label={t('settings.language')}
    bind:value={() => preferences.current.language, (language) => preferences.change({ language })}
    options={[['', t('settings.system')], ...languages]}
  />
  <p class="small muted">{t('about.translations')}</p>
</Section>
<Section title={t('settings.sample')}>
  <Switch
    label={t('settings.showSample')}
    hint={t('settings.sampleHint')}
    bind:checked={() => workspace.sample, setSample}
  />
</Section>
