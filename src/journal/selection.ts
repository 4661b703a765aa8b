import type { Expression, SelectQueryBuilder, SqlBool } from 'kysely';
import type { ViewOptions } from '../temporal/catalog';
import type { AnyFlow } from '../temporal/flows';
import { namesOf } from '../config/sight';
import type { Reader } from '../domain/approvals/sight';
import { isReversed, periodOf } from '../domain/journal/dates';
import { commaSeparated, type ListFilters, type ListPage } from '../domain/journal/lists';
import { badRequest, forbidden, invalid, ParleyError } from '../domain/shared/errors';
import { authorKey, type Db } from '../store';
import type { ResourceRow } from '../store/journal-tables';
import { inSessions, nonEmpty, relatedTo, visibleTo, waitingFor, type IdQuery } from './access';
import { userKey } from './facts';
import type { Storage } from './storage';

type Rows = SelectQueryBuilder<{ r: ResourceRow }, 'r', object>;

/** Where a row stands in an ordered list. Rows that lack the order's time come last, by creation, and are `undated`. */
export interface SortKey {
  /** A search matched it only by part of a word, and puts it after the others. */
  inexact?: boolean;
  undated: boolean;
  time: number;
  id: string;
}

export type Total = Pick<ListPage, 'total' | 'total_capped'>;
export type SelectionOptions = ViewOptions & { withErased?: boolean };

/** What a search adds to the filters: a condition on the row `r`, and the ids among which to look. */
interface Narrowing {
  where: Expression<SqlBool>;
  ids?: IdQuery;
}

const FLOWS_OF_FILTER = { code: ['action'], customer_id: ['action', 'clarification', 'subagent'] };

const ORDER_COLUMNS = { created: 'created_at', ended: 'ended_at', expires: 'expires_at' } as const;

function subjectAwaited({ awaiting }: ListFilters, { scope }: ViewOptions): string | undefined {
  if (awaiting === undefined) return undefined;
  if (!scope && awaiting !== 'me') return awaiting;
  if (scope?.subject !== undefined && ['me', scope.subject].includes(awaiting)) return scope.subject;
  if (scope) throw forbidden("A person's token may only ask for awaiting=me.");
  throw badRequest('awaiting', "must be a subject. Only a person's token can say me");
}

/** The rows of one flow that match some filters and that the caller may see. `q` is left to `search.ts`. */
export class Selection {
  /** Set if one of the reader's groups could not be asked. */
  incomplete?: true;

  private constructor(
    private readonly storage: Storage,
    private readonly flow: AnyFlow,
    private readonly filters: ListFilters,
    private readonly limits: {
      viewer?: Reader;
      awaited?: { keys: string[]; subject: string };
      codes?: readonly string[];
      withErased?: boolean;
      narrowing?: Narrowing;
    },
  ) {}

  static async of(
    storage: Storage,
    flow: AnyFlow,
    filters: ListFilters,
    options: SelectionOptions,
  ): Promise<Selection> {
    const misplaced = Object.entries(FLOWS_OF_FILTER)
      .filter(([name, flows]) => name in filters && !flows.includes(flow.name))
      .map(([path, flows]) => ({ path, message: `applies only to ${flows.map((name) => `${name}s`).join(', ')}` }));
    if (misplaced.length > 0) throw new ParleyError(invalid(misplaced));
    if (isReversed(filters.since, filters.until)) {
      throw badRequest('since', 'must not be later than until');
    }
    const { scope, withErased } = options;
    const awaitedSubject = subjectAwaited(filters, options);
    const agents = flow.name === 'subagent' ? options.agents : undefined;
    const codes = filters.code === undefined ? agents : [filters.code];
    const asOneOf = (names: string[]): Selection => {
      const keys = names.map(authorKey);
      const awaited = awaitedSubject === undefined ? undefined : { subject: awaitedSubject, keys };
      return new Selection(storage, flow, filters, {
        viewer: scope && { ...scope, names },
        awaited,
        codes,
        withErased,
      });
    };
    const subject = scope?.subject ?? awaitedSubject;
    if (subject === undefined) return asOneOf([]);

    const matters = async (group: string): Promise<boolean> => {
      const adds = storage.query(async (db) => (await asOneOf([group]).count(db)) > (await asOneOf([]).count(db)));
      return (await storage.ifAvailable(adds)) ?? true;
    };
    const groups = ['action', 'clarification'].includes(flow.name) ? undefined : [];
    const person = { subject, sessionIds: scope?.sessionIds ?? [] };
    const unchecked: string[] = [];
    const onUnchecked = (group: string): void => void unchecked.push(group);
    const selection = asOneOf(await namesOf(storage.context, person, { groups, matters, onUnchecked }));
    if (unchecked.length > 0) selection.incomplete = true;
    return selection;
  }

  narrowed(narrowing: Narrowing): Selection {
    return new Selection(this.storage, this.flow, this.filters, { ...this.limits, narrowing });
  }

  /** True if its rows are found by their ids, as a session's or a person's are. */
  isOfFew(db: Db): boolean {
    return this.idSets(db).length > 0;
  }

  /** Counts row by row, and stops at `limit`. */
  async count(db: Db, limit = Number.MAX_SAFE_INTEGER): Promise<number> {
    const rows = this.rows(db, this.statuses).select('r.status').limit(limit);
    const counted = db.selectFrom(rows.as('counted')).select((eb) => eb.fn.countAll<number>().as('total'));
    return (await counted.executeTakeFirstOrThrow()).total;
  }

  /** The first rows of one status, with what a search looks at. */
  firstIn(db: Db, status: string, limit: number): Expression<unknown> {
    const rows = this.rows(db, [status]).select(['r.id', 'r.search', 'r.indexing']);
    return rows.where(`r.${this.column}`, 'is not', null).orderBy(`r.${this.column}`, this.direction).limit(limit);
  }

  async total(db: Db): Promise<Total> {
    const { since, until } = this.filters;
    if (this.isOfFew(db) || since !== undefined || until !== undefined) return { total: await this.count(db) };
    const { codes } = this.limits;
    const counts = await db
      .selectFrom('parley_journal_counts')
      .select('total')
      .where('queue', '=', this.storage.queue)
      .where('flow', '=', this.flow.name)
      .where('status', 'in', this.statuses)
      .$if(codes !== undefined, (query) => query.where('code', 'in', nonEmpty(codes ?? [])))
      .execute();
    return { total: counts.reduce((sum, { total }) => sum + total, 0) };
  }

  /** The sort keys of the next `limit` rows after `after`. */
  async page(db: Db, after: SortKey | undefined, limit: number): Promise<SortKey[]> {
    const dated = after?.undated ? [] : await this.sortKeys(db, false, after, limit);
    if (dated.length === limit || this.column === 'created_at') return dated;
    return [...dated, ...(await this.sortKeys(db, true, after?.undated ? after : undefined, limit - dated.length))];
  }

  private get statuses(): readonly string[] {
    return this.filters.status === undefined ? this.flow.statuses : commaSeparated(this.filters.status);
  }

  private get column(): (typeof ORDER_COLUMNS)[keyof typeof ORDER_COLUMNS] {
    return ORDER_COLUMNS[(this.filters.order ?? 'created').replace('-', '') as keyof typeof ORDER_COLUMNS];
  }

  private get direction(): 'asc' | 'desc' {
    return (this.filters.order ?? '-created').startsWith('-') ? 'desc' : 'asc';
  }

  /** Each status is read from its own stretch of an index, so a page costs the same however many rows there are. */
  private async sortKeys(db: Db, undated: boolean, after: SortKey | undefined, limit: number): Promise<SortKey[]> {
    const { direction } = this;
    const time = `r.${undated ? 'created_at' : this.column}` as const;
    const groups = this.isOfFew(db) ? [this.statuses] : this.statuses.map((status) => [status]);
    const branches = groups.map((statuses) => {
      let rows = this.rows(db, statuses).where(`r.${this.column}`, undated ? 'is' : 'is not', null);
      if (after) {
        rows = rows.where((eb) =>
          eb(eb.refTuple(time, 'r.id'), direction === 'desc' ? '<' : '>', eb.tuple(after.time, after.id)),
        );
      }
      const first = rows
        .select([`${time} as time`, 'r.id'])
        .orderBy(time, direction)
        .orderBy('r.id', direction)
        .limit(limit);
      return db.selectFrom(first.as('branch')).select(['time', 'id']);
    });
    const merged = branches.reduce((all, branch) => all.unionAll(branch));
    const found = await merged.orderBy('time', direction).orderBy('id', direction).limit(limit).execute();
    return found.map(({ time, id }) => ({ undated, time: time as number, id }));
  }

  /** The filters that leave few rows, each as a query for ids, most selective first. */
  private idSets(db: Db): IdQuery[] {
    const { session_id, customer_id } = this.filters;
    const { viewer, awaited, narrowing } = this.limits;
    return [
      narrowing?.ids,
      session_id !== undefined && inSessions(db, [session_id]),
      customer_id !== undefined && relatedTo(db, [userKey(customer_id)], 'customer'),
      awaited && waitingFor(db, awaited.keys, userKey(awaited.subject), viewer?.sessionIds),
      viewer && visibleTo(db, viewer),
    ].filter((ids) => typeof ids === 'object');
  }

  private rows(db: Db, statuses: readonly string[]): Rows {
    const { since, until, date = 'created' } = this.filters;
    const { codes, withErased, narrowing } = this.limits;
    const [first, ...others] = this.idSets(db);
    // A cross join makes SQLite, which has no statistics, begin with the few ids.
    const source = first
      ? db.selectFrom(first.as('ids')).crossJoin('parley_journal_resources as r').whereRef('r.id', '=', 'ids.id')
      : db.selectFrom('parley_journal_resources as r');
    let rows = (source as unknown as Rows)
      .where('r.queue', '=', this.storage.queue)
      .where('r.flow', '=', this.flow.name)
      .where('r.status', 'in', statuses);
    for (const ids of others) rows = rows.where('r.id', 'in', ids);
    if (!withErased) rows = rows.where('r.erased', '=', 0);
    if (codes) rows = rows.where('r.code', 'in', nonEmpty(codes));
    if (since !== undefined) rows = rows.where(`r.${date}_at`, '>=', periodOf(since)?.start ?? 0);
    if (until !== undefined) rows = rows.where(`r.${date}_at`, '<', periodOf(until)?.end ?? 0);
    return narrowing ? rows.where(narrowing.where) : rows;
  }
}

/** The keys, each with the stored size of its resource, which neither database has to read to tell. */
export async function withSizes(db: Db, keys: SortKey[]): Promise<(SortKey & { bytes: number })[]> {
  const rows = await db
    .selectFrom('parley_journal_resources')
    .select((eb) => ['id', eb.fn<number>('octet_length', ['resource']).as('bytes')])
    .where('id', 'in', nonEmpty(keys.map(({ id }) => id)))
    .execute();
  const sizes = new Map(rows.map(({ id, bytes }) => [id, bytes]));
  return keys.map((key) => ({ ...key, bytes: sizes.get(key.id) ?? 0 }));
}

/** These rows, in the order of `keys`. One that has been dropped meanwhile is left out. */
export async function rowsAt<Column extends keyof ResourceRow>(
  db: Db,
  keys: SortKey[],
  columns: readonly Column[],
): Promise<Pick<ResourceRow, Column | 'id'>[]> {
  const rows = await db
    .selectFrom('parley_journal_resources')
    .select(['id', ...columns])
    .where('id', 'in', nonEmpty(keys.map(({ id }) => id)))
    .execute();
  const byId = new Map((rows as unknown as Pick<ResourceRow, Column | 'id'>[]).map((row) => [row.id, row]));
  return keys.flatMap(({ id }) => byId.get(id) ?? []);
}
