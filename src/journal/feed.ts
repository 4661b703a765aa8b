import type { ViewOptions } from '../temporal/catalog';
import { namesOf } from '../config/sight';
import { groupName } from '../domain/approvals/names';
import type { Reader } from '../domain/approvals/sight';
import { matchesType, type FeedEvent, type FeedPage, type FeedQuery } from '../domain/journal/feed';
import { commaSeparated } from '../domain/journal/lists';
import { badRequest, cursorLost } from '../domain/shared/errors';
import { digestOf, ERASED } from '../domain/shared/events';
import { PAGE_BYTES, thatFit } from '../domain/shared/pages';
import { authorKey, type Db } from '../store';
import type { EventRow } from '../store/journal-tables';
import { inSessions, nonEmpty, noticeTag, PERSONS_FLOWS, visibleTo } from './access';
import { cursorOf, doubtIn, positionOf, tagOf, withDoubt, type Doubt, type FeedPosition } from './cursors';
import { FeedTail, type EventHeader } from './feed-tail';
import type { Storage } from './storage';

/** Which events a reader wants and may see. */
interface Filter {
  sessionId?: string;
  types?: string[];
  viewer?: Reader;
  agents?: readonly string[];
}

/** An event without its data, of which it has the stored size. */
type FoundEvent = Omit<EventRow, 'queue' | 'data'> & { workflow_id: string; bytes: number };

interface Range {
  after: number;
  through: number;
  limit: number;
}

interface Stretch {
  items: FeedEvent[];
  /** True if it ended at its limit, in events or in bytes, so that more may follow. */
  isFull: boolean;
}

const DEFAULT_LIMIT = 100;
/** It holds a person's words and the platform's own payload, which no route gives to an agent's key. */
const FOR_THE_HOST = 'channel.message';

/** False only for an event that `findEvents` would not give, so that most readers need no query. */
function mayWant({ sessionId, types, viewer, agents }: Filter, event: EventHeader): boolean {
  if (event.type === ERASED) return false;
  if (sessionId !== undefined && event.session_id !== sessionId) return false;
  if (types && !matchesType(types, event.type)) return false;
  if (agents && event.flow === 'subagent' && !agents.includes(event.code)) return false;
  if (agents && event.type === FOR_THE_HOST) return false;
  if (!viewer) return true;
  const own =
    event.session_id === null ? viewer.ids.includes(event.resource_id) : viewer.sessionIds.includes(event.session_id);
  const isReader = (name: string): boolean => event.readers.includes(authorKey(name));
  return (
    PERSONS_FLOWS.includes(event.flow) && (own || (event.readers.length > 0 && (viewer.names ?? []).some(isReader)))
  );
}

function findEvents(db: Db, queue: string, filter: Filter, range: Range): Promise<FoundEvent[]> {
  const { sessionId, types, viewer, agents } = filter;
  const ids = sessionId === undefined ? viewer && visibleTo(db, viewer) : inSessions(db, [sessionId]);
  // A cross join makes SQLite, which has no statistics, take the tables in this order.
  const all = db.selectFrom('parley_journal_events as e').where('e.queue', '=', queue);
  const ofIds =
    ids &&
    db.selectFrom(ids.as('ids')).crossJoin('parley_journal_events as e').whereRef('e.resource_id', '=', 'ids.id');
  let query = (ofIds ?? all)
    .crossJoin('parley_journal_resources as r')
    .whereRef('r.id', '=', 'e.resource_id')
    .select(['e.seq', 'e.stamp', 'e.id', 'e.type', 'e.timestamp', 'e.resource_id', 'e.log_seq', 'r.workflow_id'])
    .select((eb) => {
      const inLog = eb
        .selectFrom('parley_room_events as l')
        .select((log) => log.fn<number>('octet_length', ['l.payload']).as('bytes'))
        .whereRef('l.room_id', '=', 'e.resource_id')
        .whereRef('l.seq', '=', 'e.log_seq');
      return eb.fn<number>('coalesce', [eb.fn('octet_length', ['e.data']), inLog, eb.lit(0)]).as('bytes');
    })
    .where('e.seq', '>', range.after)
    .where('e.seq', '<=', range.through)
    .where('e.type', '!=', ERASED);
  if (ids) query = query.where('r.queue', '=', queue);
  if (viewer) query = query.where('r.flow', 'in', PERSONS_FLOWS);
  if (viewer && sessionId !== undefined) query = query.where('r.id', 'in', visibleTo(db, viewer));
  if (agents) query = query.where((eb) => eb('r.flow', '!=', 'subagent').or('r.code', 'in', nonEmpty(agents)));
  if (agents) query = query.where('e.type', '!=', FOR_THE_HOST);
  if (types) {
    query = query.where((eb) =>
      eb.or(
        types.map((type) =>
          type.endsWith('*')
            ? eb(eb.fn('substr', ['e.type', eb.lit(1), eb.lit(type.length - 1)]), '=', type.slice(0, -1))
            : eb('e.type', '=', type),
        ),
      ),
    );
  }
  return query.orderBy('e.seq').limit(range.limit).execute();
}

/** The ordered log of every resource's events. */
export class Feed {
  readonly tail: FeedTail;
  /** Reads under way. The readers that one event wakes often want the same rows. */
  private readonly reading = new Map<string, Promise<Stretch>>();

  constructor(private readonly storage: Storage) {
    this.tail = new FeedTail(storage);
  }

  /** The events after `after`. If there are none, waits up to `waitS` for one. Readers may share the items. */
  async page(
    { session_id, type, after, limit = DEFAULT_LIMIT }: FeedQuery,
    options: ViewOptions,
    maxBytes = PAGE_BYTES,
  ): Promise<FeedPage> {
    const { tail, storage } = this;
    const { waitS = 0, signal, scope, agents } = options;
    const giveUpAt = Date.now() + waitS * 1000;
    let position = positionOf(after === 'now' ? '0' : (after ?? '0'));
    if (waitS === 0 || !tail.isLive || after === 'now' || position.seq > tail.end.seq) await tail.refresh();
    if (after === 'now') position = tail.end;
    if (position.stamp === 0 && position.seq > tail.end.seq) {
      throw badRequest('after', 'is past the end of this feed. Start again from now');
    }

    const filter: Filter = {
      sessionId: session_id,
      types: type === undefined ? undefined : commaSeparated(type),
      agents,
    };
    const doubt = doubtIn(after ?? '');
    for (;;) {
      const end = await tail.endAfter(position);
      const recent = position.seq === end.seq ? [] : tail.since(position.seq);
      const range = { after: position.seq, through: end.seq, limit };
      if (scope) await this.settle(doubt, scope, filter, position.seq);
      filter.viewer = scope && (await this.withNames(scope, filter, range, recent, doubt));
      const worthReading = recent?.some((event) => mayWant(filter, event)) ?? true;
      const { items: found, isFull } = worthReading
        ? await this.read(filter, range, maxBytes)
        : { items: [], isFull: false };
      position = isFull ? positionOf(found.at(-1)?.cursor ?? '') : end;
      const mayHaveErased =
        !agents && filter.types?.includes(ERASED) && (recent?.some(({ type }) => type === ERASED) ?? true);
      const items = mayHaveErased ? [...found, ...(await this.erasedIn(range.after, position, scope))] : found;
      if (items.length > 0 || storage.closed || Date.now() >= giveUpAt) {
        const marked = items.map((item) => ({ ...item, cursor: withDoubt(item.cursor, doubt) }));
        return { items: marked, next_cursor: withDoubt(cursorOf(position), doubt) };
      }
      await tail.waitPast(position.seq, Math.min(giveUpAt - Date.now(), 60_000), signal);
    }
  }

  /** One notice of all that was erased in a stretch, among what the reader could see. */
  private async erasedIn(after: number, through: FeedPosition, reader?: Reader): Promise<FeedEvent[]> {
    const all = await this.storage.query((db) =>
      db
        .selectFrom('parley_journal_events')
        .select(['id', 'resource_id', 'timestamp', 'data'])
        .where('queue', '=', this.storage.queue)
        .where('seq', '>', after)
        .where('seq', '<=', through.seq)
        .where('type', '=', ERASED)
        .execute(),
    );
    const rows = reader && all.length > 0 ? await this.meantFor(reader, all) : all;
    const cursor = cursorOf(through);
    const data = { digests: rows.filter(({ id }) => id === ERASED).map(({ resource_id }) => digestOf(resource_id)) };
    return rows.slice(-1).map(({ timestamp }) => ({ id: `erased_${cursor}`, type: ERASED, timestamp, data, cursor }));
  }

  private async meantFor<Notice extends Pick<EventRow, 'resource_id' | 'data'>>(
    { subject, sessionIds, ids }: Reader,
    notices: Notice[],
  ): Promise<Notice[]> {
    const toldThrough = (seers: string[]): Notice[] =>
      notices.filter(({ resource_id, data }) => seers.some((seer) => data?.includes(noticeTag(resource_id, seer))));
    const matters = async (name: string): Promise<boolean> => toldThrough([authorKey(name)]).length > 0;
    const names = subject ? await namesOf(this.storage.context, { subject, sessionIds }, { matters }) : [];
    return toldThrough([...sessionIds, ...ids, ...names.map(authorKey)]);
  }

  /** Asks afresh each group that an event in this range may be addressed to. Adds those that it cannot ask to `doubt`. */
  private async withNames(
    reader: Reader,
    filter: Filter,
    range: Range,
    recent: EventHeader[] | undefined,
    doubt: Doubt,
  ): Promise<Reader> {
    const { context } = this.storage;
    const { subject, sessionIds } = reader;
    if (!subject) return reader;
    const readers = recent && new Set(recent.flatMap((event) => event.readers));
    if (readers?.size === 0) return reader;
    const groups = Object.keys(context.config.groups ?? {}).filter(
      (group) => readers?.has(authorKey(groupName(group))) ?? true,
    );
    const matters = (name: string): Promise<boolean> => this.hasEventsFor(subject, name, filter, range);
    if (doubt.tags.length === 0) doubt.since = range.after;
    const onUnchecked = (group: string): void => void doubt.tags.push(tagOf(group));
    return { ...reader, names: await namesOf(context, { subject, sessionIds }, { groups, matters, onUnchecked }) };
  }

  /** Drops from `doubt` the groups that answer again. Throws a 410 if the reader has missed events through one. */
  private async settle(doubt: Doubt, { subject, sessionIds }: Reader, filter: Filter, through: number): Promise<void> {
    if (!subject || doubt.tags.length === 0) return;
    const { context } = this.storage;
    const doubted = doubt.tags.splice(0);
    const groups = Object.keys(context.config.groups ?? {}).filter((group) => doubted.includes(tagOf(group)));
    const range = { after: doubt.since, through, limit: 1 };
    const matters = (name: string): Promise<boolean> => this.hasEventsFor(subject, name, filter, range);
    const onUnchecked = (group: string): void => void doubt.tags.push(tagOf(group));
    const names = await namesOf(context, { subject, sessionIds }, { groups, matters, onUnchecked });
    for (const name of groups.map(groupName)) {
      if (names.includes(name) && (await matters(name)))
        throw cursorLost('Events were left out while one of your groups could not be looked up.');
    }
  }

  private async hasEventsFor(subject: string, name: string, filter: Filter, range: Range): Promise<boolean> {
    const { storage } = this;
    const asMember = { ...filter, viewer: { subject, sessionIds: [], ids: [], names: [name] } };
    return (await storage.query((db) => findEvents(db, storage.queue, asMember, { ...range, limit: 1 }))).length > 0;
  }

  private read(filter: Filter, range: Range, maxBytes: number): Promise<Stretch> {
    const key = JSON.stringify([filter, range, maxBytes]);
    const read =
      this.reading.get(key) ??
      this.storage
        .query((db) => findEvents(db, this.storage.queue, filter, range))
        .then(async (found) => {
          const items = await this.withData(thatFit(found, maxBytes));
          return { items, isFull: items.length < found.length || items.length === range.limit };
        })
        .finally(() => this.reading.delete(key));
    this.reading.set(key, read);
    return read;
  }

  /** An event whose data cannot be read is still given, so that no reader misses it or is held up by it. */
  private async withData(rows: FoundEvent[]): Promise<FeedEvent[]> {
    const logged = await this.roomEvents(rows);
    const stored = await this.storedData(rows.flatMap(({ seq, log_seq }) => (log_seq === null ? seq : [])));
    return Promise.all(
      rows.map(async ({ id, type, timestamp, seq, stamp, resource_id, workflow_id, log_seq }) => {
        const data = stored.get(seq);
        const read = data
          ? await this.storage.decode<object>(data, workflow_id)
          : logged.get(`${resource_id} ${log_seq}`);
        return {
          id,
          type,
          timestamp,
          data: read ?? { id: resource_id, unreadable: true },
          cursor: cursorOf({ seq, stamp }),
        };
      }),
    );
  }

  private async storedData(seqs: number[]): Promise<Map<number, string | null>> {
    if (seqs.length === 0) return new Map();
    const rows = await this.storage.query((db) =>
      db
        .selectFrom('parley_journal_events')
        .select(['seq', 'data'])
        .where('queue', '=', this.storage.queue)
        .where('seq', 'in', seqs)
        .execute(),
    );
    return new Map(rows.map(({ seq, data }) => [seq, data]));
  }

  /** Reads rooms' events from their logs. The feed has no copy of them, so that an erasure need blank only one. */
  private async roomEvents(rows: FoundEvent[]): Promise<Map<string, object>> {
    // Each unbroken run is read by itself, since what a filter has skipped may be of any size.
    const runs: { room_id: string; after: number; count: number }[] = [];
    for (const { resource_id: room_id, log_seq } of rows) {
      if (log_seq === null) continue;
      const run = runs.findLast((each) => each.room_id === room_id);
      if (run && run.after + run.count + 1 === log_seq) run.count++;
      else runs.push({ room_id, after: log_seq - 1, count: 1 });
    }
    const events = new Map<string, object>();
    for (const { room_id, after, count } of runs) {
      const log = await this.storage.database.use((store) => store.events(room_id, after, count));
      for (const event of log) events.set(`${room_id} ${event.seq}`, { room_id, ...event });
    }
    return events;
  }
}
