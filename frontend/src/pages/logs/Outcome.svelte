<script lang="ts">
  import { term } from '../../lib/i18n.svelte';
  import Badge from '../../ui/Badge.svelte';
  import { Ban, Check, Pencil, TriangleAlert } from '../../ui/icons';
  import { familyOf } from './filter.svelte';

  let { outcome }: { outcome: string } = $props();
  const looks = {
    ok: { tone: 'good', icon: Check },
    denied: { tone: 'bad', icon: Ban },
    failed: { tone: 'wait', icon: TriangleAlert },
  } as const;
</script>

<Badge label={term('outcome', outcome)} {...outcome === 'intent' ? { icon: Pencil } : looks[familyOf(outcome)]} />
