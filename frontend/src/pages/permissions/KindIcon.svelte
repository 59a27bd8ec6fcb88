<script lang="ts">
  import {
    Columns2,
    Database,
    Folder,
    KeyRound,
    SquareFunction,
    Table2,
    Terminal,
    User,
    Users,
    View,
    Zap,
    type Icon,
  } from '../../ui/icons';

  let { type }: { type: string } = $props();
  const icons: Record<string, Icon> = {
    schema: Database,
    column: Columns2,
    table: Table2,
    view: View,
    function: SquareFunction,
    procedure: Terminal,
    trigger: Zap,
    role: KeyRound,
    user: User,
    group: Users,
    database: Database,
  };
  const Glyph = $derived(icons[type] ?? Folder);
</script>

<Glyph class="muted" />
