<script lang="ts">
  import { term } from '../../lib/i18n.svelte';
  import Badge from '../../ui/Badge.svelte';
  import { Ban, Check, Clock, Eye, Pencil, TriangleAlert, type Icon } from '../../ui/icons';
  import { familyOf } from './filter.svelte';

  let { outcome }: { outcome: string } = $props();
  const looks = {
    ok: { tone: 'good', icon: Check },
    denied: { tone: 'bad', icon: Ban },
    failed: { tone: 'wait', icon: TriangleAlert },
  } as const;
  // These report no finished call, so they do not look like a success.
  const steps: Record<string, Icon> = { intent: Pencil, preview: Eye, waiting: Clock, waited: Clock };
</script>

<Badge label={term('outcome', outcome)} {...steps[outcome] ? { icon: steps[outcome] } : looks[familyOf(outcome)]} />
