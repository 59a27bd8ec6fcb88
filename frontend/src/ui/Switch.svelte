<script lang="ts">
  import { Switch } from 'bits-ui';

  let { label, hint, checked = $bindable() }: { label: string; hint: string; checked: boolean | undefined } = $props();
  const id = $props.id();
</script>

<div class="line">
  <div class="grow">
    <label for={id}>{label}</label>
    <p id="{id}-hint" class="small muted">{hint}</p>
  </div>
  <Switch.Root
    {id}
    type="button"
    class="switch"
    aria-describedby="{id}-hint"
    bind:checked={() => checked ?? false, (on) => (checked = on)}
  >
    <Switch.Thumb />
  </Switch.Root>
</div>

<style>
  .line {
    display: flex;
    gap: 20px;
  }
  label {
    font-weight: 500;
  }
  .line :global(.switch) {
    flex: none;
    width: 32px;
    height: 18px;
    margin-top: 2px;
    padding: 2px;
    background: var(--edge);
    border-radius: 9px;
    outline-offset: 2px;
  }
  .line :global(.switch[data-state='checked']) {
    background: var(--accent-fill);
  }
  .line :global(.switch > span) {
    display: block;
    width: 14px;
    height: 14px;
    background: #fff;
    border-radius: 50%;
    transition: translate 0.12s;
  }
  .line :global(.switch > span[data-state='checked']) {
    translate: 14px;
  }
</style>
