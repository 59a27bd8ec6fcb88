import { Alert, Approvals, Decide, EventsOn, type api } from '../lib/api';
import { t } from '../lib/i18n.svelte';
import { toasts } from '../lib/toasts.svelte';
import { visible } from '../lib/visible';

/** The requests that wait for the operator, oldest first. */
export class ApprovalQueue {
  waiting = $state.raw<api.Approval[]>([]);
  /** The dialog was closed without a decision. The next request brings it back. */
  putOff = $state(false);
  readonly current = $derived(this.waiting[0]);
  #refreshing = Promise.resolve();

  constructor() {
    EventsOn('approvals', () => this.#refresh());
    this.#refresh();
  }

  async decide(request: api.Approval, approved: boolean): Promise<void> {
    await toasts.attempt(async () => {
      await Decide(request.id, approved);
      toasts.done(t(approved ? 'approval.approved' : 'approval.denied'));
    });
    this.#refresh();
  }

  #refresh(): void {
    this.#refreshing = this.#refreshing.then(() => toasts.attempt(async () => this.#take(await Approvals())));
  }

  #take(requests: api.Approval[]): void {
    const fresh = requests.find((request) => !this.waiting.some((known) => known.id === request.id));
    this.waiting = requests;
    if (!fresh) return;
    this.putOff = false;
    // A notification is seen by others and may be read as markup, so it holds nothing that the client wrote.
    void Alert(t('approval.title'), t('approval.notification', { connection: visible(fresh.connection) }));
  }
}
