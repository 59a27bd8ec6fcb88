<script lang="ts">
  import logo from '../../../build/appicon.svg';
  import { t } from '../lib/i18n.svelte';
  import { navigation, pages } from '../lib/navigation.svelte';
  import { productName } from '../lib/product';
  import { workspace } from '../lib/workspace.svelte';
  import HeldBadge from '../pages/permissions/HeldBadge.svelte';
  import { CircleQuestionMark, Database, Info, Scale, ScrollText, Settings, ShieldCheck } from '../ui/icons';

  const icons = {
    connections: Database,
    permissions: ShieldCheck,
    logs: ScrollText,
    settings: Settings,
    legal: Scale,
    help: CircleQuestionMark,
    about: Info,
  };
</script>

<nav aria-label={t('shell.pages')}>
  <p class="brand row"><img src={logo} alt="" width="26" height="26" />{productName}</p>
  {#each pages as page (page)}
    {const Glyph = $derived(icons[page])}
    <button
      class={['row', { apart: page === 'legal' }]}
      aria-current={page === navigation.page ? 'page' : undefined}
      onclick={() => navigation.go(page)}
    >
      <Glyph /><span class="grow break">{t(`page.${page}`)}</span>
      {#if page === 'permissions'}<HeldBadge count={workspace.held} />{/if}
    </button>
  {/each}
</nav>

<style>
  nav {
    display: flex;
    flex-direction: column;
    gap: 2px;
    min-width: clamp(164px, 15vw, 208px);
    max-width: 220px;
    padding: 0 8px 8px;
    background: var(--side);
    border-right: 1px solid var(--line);
  }
  .brand {
    height: 48px;
    padding: 0 5px;
    font-size: 14px;
    font-weight: 600;
    gap: 6px;
  }
  button {
    gap: 8px;
    padding: 6px 10px;
    border-radius: var(--radius);
  }
  button :global(svg) {
    color: var(--muted);
  }
  button:hover {
    background: var(--hover);
  }
  button[aria-current] {
    font-weight: 500;
    background: var(--selected);
  }
  button[aria-current] :global(svg) {
    color: var(--accent);
  }
  .apart {
    margin-top: auto;
  }
</style>
