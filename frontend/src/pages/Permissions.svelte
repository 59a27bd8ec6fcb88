<script lang="ts">
  import { t } from '../lib/i18n.svelte';
  import { navigation } from '../lib/navigation.svelte';
  import { workspace } from '../lib/workspace.svelte';
  import Button from '../ui/Button.svelte';
  import Empty from '../ui/Empty.svelte';
  import { ShieldCheck } from '../ui/icons';
  import Page from '../ui/Page.svelte';
  import Workbench from './permissions/Workbench.svelte';
</script>

{#if workspace.current}
  {#key workspace.current.connection.id}<Workbench entry={workspace.current} />{/key}
{:else}
  <Page title={t('page.permissions')}>
    <Empty icon={ShieldCheck} title={t('permissions.empty')} text={t('permissions.emptyText')}>
      <Button label={t('steps.connect')} look="primary" onclick={() => navigation.go('connections')} />
    </Empty>
  </Page>
{/if}
