import { setTimeout as pause } from 'node:timers/promises';
import { isRefusal, needsJournal } from '../domain/shared/errors';
import { feedFields, type FeedEvent, type FeedPage, type FeedQuery } from '../domain/journal/feed';
import { STREAM_PAGE_BYTES } from '../domain/shared/pages';
import { object, parse } from '../domain/shared/shape';
import type { Journal } from '../journal/journal';
import { withStatus } from '../domain/calls';
import type { ViewOptions } from '../temporal/catalog';
import type { ClientContext } from './context';

/** How to follow the feed. */
export interface FollowOptions extends Omit<ViewOptions, 'waitS'> {
  /** What to do while the database is away: `wait` for it (the default), or `end` by throwing a 503. */
  onOutage?: 'wait' | 'end';
}

const feedQuery = object(feedFields);
const FOLLOW_PAGE = 50;
const RECONNECT_MS = 1000;

/** The feed: every resource's events, in one order. It needs the journal. */
export class Events {
  constructor(private readonly context: ClientContext) {}

  /** False with no database, or with `journal: false`. */
  get available(): boolean {
    return this.context.journal !== undefined;
  }

  /** The events after `after`, oldest first. With `waitS`, waits for one if there is none. */
  async list(query: FeedQuery = {}, options: ViewOptions = {}): Promise<FeedPage> {
    return withStatus(200, await this.journal().feed.page(parse(feedQuery, query), options));
  }

  /** Each event after `after` as it comes, until the client closes. Followers share these objects: do not change them. */
  async *follow(query: Omit<FeedQuery, 'limit'> = {}, options: FollowOptions = {}): AsyncGenerator<FeedEvent> {
    const { feed, storage } = this.journal();
    const next = { ...parse(feedQuery, query), limit: FOLLOW_PAGE };
    while (!storage.closed) {
      options.signal?.throwIfAborted();
      try {
        // `now` is turned into a cursor at once, so that an outage during the first wait loses nothing.
        const page = await feed.page(
          next,
          { ...options, waitS: next.after === 'now' ? 0 : Infinity },
          STREAM_PAGE_BYTES,
        );
        next.after = page.next_cursor;
        yield* page.items;
      } catch (error) {
        if (!isRefusal(error, 'unavailable') || options.onOutage === 'end') throw error;
        await pause(RECONNECT_MS, undefined, { signal: options.signal });
      }
    }
  }

  private journal(): Journal {
    if (!this.context.journal) throw needsJournal('The feed');
    return this.context.journal;
  }
}
