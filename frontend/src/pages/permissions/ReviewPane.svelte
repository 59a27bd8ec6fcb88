<!-- What `drawbridge review` lists. -->
<script lang="ts">
  import { Release, type api } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { sentence } from '../../lib/problem';
  import { visible } from '../../lib/visible';
  import { workspace } from '../../lib/workspace.svelte';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import Button from '../../ui/Button.svelte';
  import Empty from '../../ui/Empty.svelte';
  import { ArrowRight, LockOpen, ShieldCheck } from '../../ui/icons';
  import Loaded from '../../ui/Loaded.svelte';
  import Scroller from '../../ui/Scroller.svelte';
  import EffectBadge from './EffectBadge.svelte';
  import type { Explorer } from './explorer.svelte';
  import MoveDialog from './MoveDialog.svelte';

  let { explorer }: { explorer: Explorer } = $props();
  let releasing = $state.raw<api.HeldObject>();
  let moving = $state.raw<{ from: string; to: string }>();
  const held = $derived(explorer.review.value?.held ?? []);

  const move = (from: string, to = held.find(({ source }) => source === from)?.name ?? '') => (moving = { from, to });
</script>

<Scroller label={t('permissions.review')} class="scroll padded stack">
  <Loaded task={explorer.review}>
    {#snippet children({ unmatched })}
      {#if held.length > 0}
        <section class="stack tight" aria-label={t('review.held')}>
          <h2>{t('review.held')}</h2>
          <p class="muted">{t('review.heldText')}</p>
          <ul class="framed">
            {#each held as object (object.name)}
              <li class="row wrap">
                <div class="subject break">
                  <code>{visible(object.name)}</code>
                  <p class="small muted">{visible(sentence(object.why))}</p>
                </div>
                <div class="row wrap">
                  {#if object.source}
                    <Button
                      label={t('review.move')}
                      icon={ArrowRight}
                      onclick={() => move(object.source, object.name)}
                    />
                  {/if}
                  <Button label={t('review.release')} icon={LockOpen} onclick={() => (releasing = object)} />
                </div>
              </li>
            {/each}
          </ul>
        </section>
      {/if}
      {#if unmatched.length > 0}
        <section class="stack tight" aria-label={t('review.unmatched')}>
          <h2>{t('review.unmatched')}</h2>
          <ul class="framed">
            {#each unmatched as { id, effect, name, role, movable } (id)}
              <li class="row wrap">
                <div class="subject row">
                  <EffectBadge {effect} /><code class="break">{visible(name)}</code>
                  {#if role}<span class="small muted">{role}</span>{/if}
                </div>
                {#if movable}<Button label={t('review.move')} icon={ArrowRight} onclick={() => move(name)} />{/if}
              </li>
            {/each}
          </ul>
        </section>
      {/if}
      {#if held.length + unmatched.length === 0}
        <Empty icon={ShieldCheck} title={t('review.empty')} text={t('review.emptyText')} />
      {/if}
    {/snippet}
  </Loaded>
</Scroller>

{#if releasing}
  {const { name, why } = $derived(releasing)}
  <ActionDialog
    title={t('review.releaseTitle', { name: visible(name) })}
    label={t('review.release')}
    danger
    width={460}
    action={() => Release(explorer.connection, name).then(() => workspace.refresh())}
    onclose={() => (releasing = undefined)}
  >
    <p>{visible(sentence(why))}</p>
    <p class="muted">{t('review.releaseText')}</p>
  </ActionDialog>
{/if}
{#if moving}
  <MoveDialog
    connection={explorer.connection}
    from={moving.from}
    to={moving.to}
    suggestions={held.map(({ name }) => name)}
    onclose={() => (moving = undefined)}
  />
{/if}

<style>
  ul {
    padding: 0;
  }
  li {
    justify-content: flex-end;
    padding: 8px 10px;
  }
  li + li {
    border-top: 1px solid var(--line);
  }
  .subject {
    flex: 1 1 220px;
  }
</style>
