<!-- The roles of a token or a client: any of the known ones, and one that is typed. -->
<script lang="ts">
  import { t } from '../../lib/i18n.svelte';
  import { workspace } from '../../lib/workspace.svelte';
  import Notice from '../../ui/Notice.svelte';
  import TextField from '../../ui/TextField.svelte';

  let { onchange, typing = false }: { onchange: (roles: string[]) => void; typing?: boolean } = $props();
  let checked = $state<string[]>([]);
  let typed = $state('');
  const roles = $derived([...new Set([...checked, typed.trim()])].filter(Boolean));
  const unknown = $derived(roles.filter((role) => workspace.isUnknownRole(role)));

  $effect(() => onchange(roles));
</script>

{#if workspace.roles.length > 0}
  <fieldset class="stack tight">
    <legend>{t('kinds.role')}</legend>
    <div class="row wrap">
      {#each workspace.roles as role (role)}
        <label class="row break"><input type="checkbox" value={role} bind:group={checked} />{role}</label>
      {/each}
    </div>
    <p class="small muted">{t('roles.hint')}</p>
  </fieldset>
{/if}
{#if typing}<TextField label={t('roles.other')} placeholder={t('common.none')} bind:value={typed} />{/if}
{#if unknown.length > 0}<Notice tone="wait" headline={t('roles.unknown', { roles: unknown.join(', ') })} />{/if}

<style>
  legend {
    margin-bottom: 4px;
  }
</style>
