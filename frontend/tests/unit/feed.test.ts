import { expect, it } from 'vitest';
import type { api } from '../../src/lib/api';
import { LogFeed } from '../../src/pages/logs/feed.svelte';

/** A feed over a log that holds records 1 to `log.head`, in pages of three. */
function follow(head: number) {
  const log = { head, fetches: 0 };
  const fetch = async (_: api.LogQuery, before: number, after: number) => {
    log.fetches++;
    const ids = Array.from({ length: log.head }, (_, i) => log.head - i).filter(
      (id) => id > after && (!before || id < before),
    );
    return { records: ids.slice(0, 3).map((id) => ({ id }) as api.LogRecord), more: ids.length > 3, head: log.head };
  };
  const feed = new LogFeed({} as api.LogQuery, fetch, () => {});
  return { log, feed, ids: () => feed.records.map((record) => record.id) };
}

it('grows at both ends without a gap or a repeat', async () => {
  const { log, feed, ids } = follow(5);
  await feed.newer();
  log.head = 7;
  await Promise.all([feed.newer(), feed.older()]);
  await feed.older();
  expect(ids()).toEqual([7, 6, 5, 4, 3, 2, 1]);
});

it('starts over when more came than a page holds', async () => {
  const { log, feed, ids } = follow(2);
  await feed.newer();
  log.head = 9;
  await feed.newer();
  await feed.older();
  expect(ids()).toEqual([9, 8, 7, 6, 5, 4]);
});

it('makes one request of a burst of changes', async () => {
  const { log, feed } = follow(2);
  await Promise.all(Array.from({ length: 50 }, () => feed.newer()));
  expect(log.fetches).toBe(1);
});
