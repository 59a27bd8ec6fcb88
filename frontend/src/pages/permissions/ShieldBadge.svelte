<script lang="ts">
  import { t } from '../../lib/i18n.svelte';
  import Badge from '../../ui/Badge.svelte';
  import { EyeOff, Funnel, VenetianMask, type Icon } from '../../ui/icons';

  let { treatment }: { treatment: string } = $props();
  const icons: Record<string, Icon> = { hide: EyeOff, mask: VenetianMask };
  const label = $derived(
    t(treatment === 'hide' ? 'shield.hide' : treatment === 'mask' ? 'shield.mask' : 'shield.filter'),
  );
</script>

<Badge {label} icon={icons[treatment] ?? Funnel} tone="wait" />
