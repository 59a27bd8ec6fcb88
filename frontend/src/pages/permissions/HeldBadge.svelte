<script lang="ts">
  import { formatNumber, t } from '../../lib/i18n.svelte';
  import Badge from '../../ui/Badge.svelte';
  import { Clock } from '../../ui/icons';

  /** With a count, it stands for that many held objects. */
  let { count }: { count?: number } = $props();
</script>

{#if count === undefined}
  <Badge label={t('review.held')} icon={Clock} tone="wait" />
{:else if count > 0}
  <span class="row" role="img" aria-label={t('review.count', { count })}>
    <Badge label={formatNumber(count)} title={t('review.count', { count })} tone="wait" />
  </span>
{/if}

<style>
  span {
    flex: none;
  }
</style>
