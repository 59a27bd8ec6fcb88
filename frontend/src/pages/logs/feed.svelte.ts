import type { api } from '../../lib/api';
import { problemOf } from '../../lib/problem';

type Fetch = (query: api.LogQuery, before: number, after: number) => Promise<api.LogPage>;

/** The records of one query, newest first. It grows at the top as calls come in, and at the bottom on demand. */
export class LogFeed {
  records = $state.raw<api.LogRecord[]>([]);
  problem = $state.raw<api.Problem>();
  loaded = $state(false);
  #more = false;
  #closed = false;
  #searchedThrough = 0;
  #waiting = { newer: false, older: false };
  #queue = Promise.resolve();

  constructor(
    private readonly query: api.LogQuery,
    private readonly fetch: Fetch,
    private readonly onadded: (count: number) => void,
  ) {}

  /** Loads the first page, or what has come since. */
  newer(): Promise<void> {
    return this.#enqueue('newer', async () => {
      const page = await this.fetch(this.query, 0, this.#searchedThrough);
      if (page.more || !this.loaded) {
        // More came than one page holds. Starting over leaves no gap.
        [this.records, this.#more] = [page.records, page.more];
      } else if (page.records.length > 0) {
        this.records = [...page.records, ...this.records];
        this.onadded(page.records.length);
      }
      this.#searchedThrough = page.head;
      this.loaded = true;
    });
  }

  older(): Promise<void> {
    return this.#enqueue('older', async () => {
      if (!this.#more) return;
      const page = await this.fetch(this.query, this.records.at(-1)?.id ?? 0, 0);
      [this.records, this.#more] = [[...this.records, ...page.records], page.more];
    });
  }

  /** Drops what still waits. The backend runs one search at a time, so it would cancel that of the next feed. */
  close(): void {
    this.#closed = true;
  }

  // One request at a time, and one of each kind waiting: a busy log must not pile them up.
  #enqueue(kind: 'newer' | 'older', load: () => Promise<void>): Promise<void> {
    if (this.#waiting[kind]) return this.#queue;
    this.#waiting[kind] = true;
    return (this.#queue = this.#queue.then(async () => {
      this.#waiting[kind] = false;
      if (this.#closed) return;
      try {
        await load();
        this.problem = undefined;
      } catch (thrown) {
        this.problem = problemOf(thrown);
      }
    }));
  }
}
