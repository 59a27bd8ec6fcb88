<script lang="ts">
  import { MoveProtections } from '../../lib/api';
  import { t } from '../../lib/i18n.svelte';
  import { visible } from '../../lib/visible';
  import ActionDialog from '../../ui/ActionDialog.svelte';
  import TextField from '../../ui/TextField.svelte';
  import { saved } from './saving';

  interface Props {
    connection: string;
    from: string;
    to: string;
    suggestions: string[];
    onclose: () => void;
  }
  let { connection, from, to, suggestions, onclose }: Props = $props();
</script>

<ActionDialog
  title={t('review.move')}
  label={t('common.save')}
  width={500}
  disabled={!to.trim()}
  action={() => saved(MoveProtections(connection, from, to.trim()))}
  {onclose}
>
  <p class="break">{t('review.moveText', { name: visible(from) })}</p>
  <TextField label={t('review.newName')} mono {suggestions} data-autofocus bind:value={to} />
</ActionDialog>
