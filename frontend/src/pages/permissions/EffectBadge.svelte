<script lang="ts">
  import { t } from '../../lib/i18n.svelte';
  import Badge from '../../ui/Badge.svelte';
  import { Ban, Check } from '../../ui/icons';
  import ShieldBadge from './ShieldBadge.svelte';

  let { effect }: { effect: string } = $props();
</script>

{#if effect === 'allow'}<Badge label={t('rule.allow')} icon={Check} tone="good" />
{:else if effect === 'deny'}<Badge label={t('rule.deny')} icon={Ban} tone="bad" />
{:else}<ShieldBadge treatment={effect} />{/if}
