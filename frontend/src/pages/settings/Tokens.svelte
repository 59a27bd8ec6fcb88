<script lang="ts">
  import { RevokeToken, Tokens } from '../../lib/api';
  import { formatDay, t } from '../../lib/i18n.svelte';
  import { preferences } from '../../lib/preferences.svelte';
  import { watched } from '../../lib/task.svelte';
  import { withStores, workspace } from '../../lib/workspace.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Button from '../../ui/Button.svelte';
  import { Plus, Trash } from '../../ui/icons';
  import Loaded from '../../ui/Loaded.svelte';
  import TextField from '../../ui/TextField.svelte';
  import Section from './Section.svelte';
  import TokenDialog from './TokenDialog.svelte';

  const tokens = watched(() => withStores(Tokens));
  const usualAddress = '127.0.0.1:8089';
  let adding = $state(false);
  let revoking = $state('');
</script>

<Section title={t('tokens.title')} text={t('tokens.text')}>
  <Loaded task={tokens}>
    {#snippet children(list)}
      <div class="framed">
        <table>
          <thead>
            <tr>
              <th>{t('common.name')}</th>
              <th>{t('kinds.role')}</th>
              <th>{t('tokens.expires')}</th>
              <th><span class="unseen">{t('tokens.revoke')}</span></th>
            </tr>
          </thead>
          <tbody>
            {#each list as { name, roles, expires, expired } (name)}
              {const unknown = $derived(roles.filter((role) => workspace.isUnknownRole(role)))}
              <tr>
                <td class="mono break">{name}</td>
                <td class={['break', { muted: roles.length === 0 }]}>
                  {roles.join(', ') || t('common.none')}
                  {#if unknown.length > 0}<p class="small wait">
                      {t('roles.unknown', { roles: unknown.join(', ') })}
                    </p>{/if}
                </td>
                <td class={{ bad: expired, muted: !expires }}>
                  {expired ? t('tokens.expired') : expires ? formatDay(expires) : t('tokens.never')}
                </td>
                <td class="revoke">
                  <Button
                    label={t('tokens.revoke')}
                    icon={Trash}
                    look="quiet"
                    compact
                    onclick={() => (revoking = name)}
                  />
                </td>
              </tr>
            {:else}
              <tr><td colspan="4" class="muted none">{t('tokens.empty')}</td></tr>
            {/each}
          </tbody>
        </table>
      </div>
    {/snippet}
  </Loaded>
  <div><Button label={t('tokens.add')} icon={Plus} onclick={() => (adding = true)} /></div>
</Section>
<Section title={t('server.title')}>
  <TextField
    label={t('connection.address')}
    hint={t('server.listenHint')}
    mono
    placeholder={usualAddress}
    bind:value={() => preferences.current.listen, (listen) => preferences.change({ listen })}
  />
</Section>

{#if adding}<TokenDialog onclose={() => (adding = false)} />{/if}
{#if revoking}
  <ActionDialog
    title={t('tokens.revokeTitle', { name: revoking })}
    label={t('tokens.revoke')}
    danger
    width={440}
    action={() => RevokeToken(revoking).then(() => workspace.refresh())}
    onclose={() => (revoking = '')}
  >
    <p>{t('tokens.revokeText')}</p>
  </ActionDialog>
{/if}

<style>
  .framed {
    position: relative;
  }
  .revoke {
    width: 1%;
    padding: 2px 4px;
    line-height: 0;
  }
  .none {
    padding: 18px;
    text-align: center;
  }
</style>
