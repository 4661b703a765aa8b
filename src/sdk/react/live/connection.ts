import { withStatus } from '../../../domain/calls/status';
import type { FeedEvent, FeedPage } from '../../../domain/journal/feed';
import type { RequestOptions } from '../../../domain/methods/types';
import { digestOf, ERASED } from '../../../domain/shared/events';
import type { Resource } from '../../../domain/shared/flow';
import { RecentMap } from '../../../domain/shared/recent-map';
import { errorFor, jsonObjectIn } from '../../http/errors';
import { eventsOf } from '../../http/follow';
import { backoffMs, Watchdog } from '../../http/timing';
import { queryString, type ApiRequest } from '../../http/transport';
import { isTemporary, settle, type Reply } from './problems';
import { Store, type TabStorage } from './store';
import { pause, RETRY_MS, whileVisible } from './tasks';

/**
 * - `unknown`: the API has not been asked yet.
 * - `live`: the feed reports every change, and lists can be searched and sorted.
 * - `away`: there is a journal, but it is not answering. The page polls until it is back.
 * - `absent`: there is no journal. The page polls.
 */
export type JournalState = 'unknown' | 'live' | 'away' | 'absent';

export type Change =
  | { kind: 'event'; type: string; resource: Resource }
  /** Something has been erased: `isErased` says what. */
  | { kind: 'erased' }
  /** The feed was interrupted, and anything may have changed. */
  | { kind: 'gap' };

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

const TYPES = `action.*,clarification.*,subagent.*,${ERASED}`;
/** How often a hidden tab, which holds no connection, catches up. */
const HIDDEN_MS = 60_000;
const TIMEOUT_MS = 20_000;
const MAX_RECENT = 1000;
/** A `Date` header counts whole seconds and takes time to arrive, so a smaller difference is noise. */
const MIN_SKEW_MS = 5000;

export function pathOf(collection: string, id: string): string {
  return `/v1/${collection}/${encodeURIComponent(id)}`;
}

/** A page's link to one API: its calls, the one stream that all its cards share, and what the tab keeps. */
export class Connection {
  readonly journal = new Store<JournalState>('unknown');
  /** False from a request that got no response, or a 401, until the next one that succeeds. */
  readonly reachable = new Store(true);
  /** True from a 401 until the next request that succeeds. */
  readonly refused = new Store(false);
  readonly listeners = new Set<(change: Change) => void>();
  /** The latest copies, by id. An event can arrive before the list that creates its card. */
  private readonly recent = new RecentMap<Resource>(MAX_RECENT);
  private readonly erased = new Set<string>();
  /** How far the feed has been read. */
  private cursor = 'now';
  private skew = 0;

  /** `url` may be relative to the page, and `send` adds the credential. */
  constructor(
    private readonly url: string,
    private readonly send: Fetch,
    readonly storage: TabStorage,
  ) {}

  /** Notes what each response says about the clock and the network. */
  readonly fetch: Fetch = async (url, init) => {
    const response = await this.send(url, { ...init, cache: 'no-store' }).catch((error: unknown) => {
      if (!init.signal?.aborted) this.reachable.set(false);
      throw error;
    });
    const skew = Date.parse(response.headers.get('date') ?? '') - Date.now();
    if (!Number.isNaN(skew)) this.skew = Math.abs(skew) < MIN_SKEW_MS ? 0 : skew;
    if (response.ok || response.status === 401) {
      this.reachable.set(response.ok);
      this.refused.set(!response.ok);
    }
    return response;
  };

  /** Deadlines go by the server's clock, and a phone's may be wrong. */
  msUntil(time: string): number {
    return Date.parse(time) - Date.now() - this.skew;
  }

  /** One attempt, so that a person hears of a failure at once. The HTTP client's retries and waits would be dead weight. */
  call<T extends object>(request: ApiRequest, { signal, idempotencyKey }: RequestOptions = {}): Promise<Reply<T>> {
    const watchdog = new Watchdog(signal);
    const reading = this.open(request, watchdog, idempotencyKey).then(async (response) => {
      const text = await response.text();
      const body = response.ok && jsonObjectIn(text);
      if (!body) throw errorFor(response, text);
      return (response.status === 202 ? withStatus(202, body) : body) as T;
    });
    return settle(reading.finally(watchdog.end));
  }

  private open(
    { method, path, query = {}, body, accept }: ApiRequest,
    watchdog: Watchdog,
    key?: string,
  ): Promise<Response> {
    const headers = new Headers({ accept: accept ?? 'application/json' });
    if (body !== undefined) headers.set('content-type', 'application/json');
    if (key) headers.set('idempotency-key', key);
    watchdog.expireIn(TIMEOUT_MS);
    const url = this.url.replace(/\/$/, '') + path + queryString(query);
    // A redirect that was followed could turn a command into a read.
    return this.fetch(url, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: watchdog.signal,
      redirect: 'manual',
    });
  }

  latest(id: string): Resource | undefined {
    return this.recent.get(id);
  }

  remember(resource: Resource): void {
    this.recent.set(resource.id, resource);
  }

  /** A read cannot tell, since Temporal takes a while to delete a history. */
  isErased(id: string): boolean {
    return this.erased.size > 0 && this.erased.has(digestOf(id));
  }

  private noteErased({ data }: FeedEvent): void {
    for (const digest of (data as { digests: string[] }).digests) this.erased.add(digest);
    for (const id of this.recent.keys()) if (this.isErased(id)) this.recent.delete(id);
    // A draft's key has the id of its card.
    this.storage.forget((key) => key.match(/[\w~.-]+/g)?.some((id) => this.isErased(id)) ?? false);
    this.announce({ kind: 'erased' });
  }

  private announce(change: Change): void {
    if (change.kind === 'gap') this.recent.clear();
    for (const listener of this.listeners) listener(change);
  }

  /** Calls the API until it answers again. An idle page makes no other request that would find out. */
  async waitUntilReachable(signal: AbortSignal): Promise<void> {
    while (!this.reachable.value && !signal.aborted) {
      await pause(document.hidden ? HIDDEN_MS : RETRY_MS, signal);
      await this.call({ method: 'GET', path: '/v1/me' }, { signal });
    }
  }

  /**
   * Follows the feed for the whole page. After the tab was hidden or the journal was away, it skips to the feed's end
   * and has the lists read again, which is quicker than replaying a night's events. Only erasures are caught up on.
   */
  async followFeed(signal: AbortSignal): Promise<void> {
    const { journal } = this;
    journal.set('unknown');
    const skipFrom = (after: string): Promise<Reply<FeedPage>> =>
      this.call({ method: 'GET', path: '/v1/events', query: { after, type: ERASED } }, { signal });
    while (!signal.aborted) {
      let end = await skipFrom(this.cursor);
      if (!end.ok && !isTemporary(end.problem) && this.cursor !== 'now') end = await skipFrom('now');
      if (signal.aborted) return;
      this.recent.clear();
      if (!end.ok && !isTemporary(end.problem)) return journal.set('absent');
      const wasLive = journal.value === 'live';
      journal.set(end.ok ? 'live' : 'away');
      if (end.ok) {
        this.cursor = end.body.next_cursor;
        for (const notice of end.body.items) this.noteErased(notice);
        if (wasLive) this.announce({ kind: 'gap' });
        await whileVisible(signal, (visible) => this.forwardEvents(visible));
      }
      await pause(document.hidden ? HIDDEN_MS : RETRY_MS, signal);
    }
  }

  /** Hands the feed's events to the listeners. It survives a lost connection, and returns when the API sends an error. */
  private async forwardEvents(signal: AbortSignal): Promise<void> {
    for (let quiet = 0; !signal.aborted; await pause(backoffMs(quiet++), signal)) {
      const watchdog = new Watchdog(signal);
      const query = { type: TYPES, after: this.cursor, on_outage: 'end' };
      const request = { method: 'GET', path: '/v1/events', query, accept: 'text/event-stream' } as const;
      const response = await this.open(request, watchdog).catch(() => undefined);
      try {
        if (!response) continue;
        if (!response.ok || !response.body) return;
        for await (const { data } of eventsOf(response.body, watchdog)) {
          quiet = 0;
          this.receive(JSON.parse(data) as FeedEvent<Resource>);
        }
      } finally {
        watchdog.end();
      }
    }
  }

  private receive(event: FeedEvent<Resource>): void {
    const { type, data, cursor } = event;
    this.cursor = cursor;
    if (type === ERASED) return this.noteErased(event);
    // The API could not decode this event, so the page must read what changed for itself.
    if ('unreadable' in data) return this.announce({ kind: 'gap' });
    this.remember(data);
    this.announce({ kind: 'event', type, resource: data });
  }
}
