import type { FeedEvent, FeedPage, FeedQuery } from '../domain/journal/feed';
import { Collection } from './collection';
import { follow } from './follow';
import type { EventMethods } from './interface';
import type { Transport } from './transport';
import type { FollowOptions } from './types';

export interface HttpEventMethods extends EventMethods {
  /**
   * Each event after `after` as it comes. It reconnects by itself, and misses nothing. With `on_outage: 'end'`, the API
   * hangs up while its database is away, which a page can see through its own `fetch`.
   */
  follow(query?: Omit<FeedQuery, 'limit'> & { on_outage?: 'end' }, options?: FollowOptions): AsyncGenerator<FeedEvent>;
}

export function eventMethods(transport: Transport): HttpEventMethods {
  const read = new Collection(transport, '/v1/events').list<FeedPage>(({ items }) => items.length > 0);
  /** `now` must become a cursor once, or each reconnection would skip what came in between. */
  const cursorFor = async (after: string | undefined, signal: AbortSignal | undefined): Promise<string | undefined> =>
    after === 'now' ? (await read({ after }, { signal })).next_cursor : after;
  return {
    async list(query = {}, options = {}) {
      return read(options.waitS ? { ...query, after: await cursorFor(query.after, options.signal) } : query, options);
    },
    async *follow(query = {}, options = {}) {
      const after = await cursorFor(query.after, options.signal);
      for await (const { data } of follow(transport, '/v1/events', { ...query, after }, options))
        yield JSON.parse(data) as FeedEvent;
    },
  };
}
