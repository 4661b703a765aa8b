import pMap from 'p-map';
import { grantQuery, type Grant, type GrantPage, type GrantQuery } from '../domain/actions/grants';
import { withStatus, type CallOptions } from '../domain/calls';
import { notFound } from '../domain/shared/errors';
import { parse } from '../domain/shared/shape';
import { codecOf } from '../store';
import { cursorAfter, GrantRows, type StoredGrant } from '../store/grants';
import { readMark, setMark, type Mark } from '../temporal/marks';
import type { ClientContext } from './context';

const PAGE_SIZE = 50;

export function withGrants<T>(context: ClientContext, work: (rows: GrantRows) => Promise<T>): Promise<T> {
  return context.database.query((db) => work(new GrantRows(db, codecOf(context.temporal), context.taskQueue)));
}

type Given = Pick<StoredGrant, 'proposedAt' | 'givenAt'> & { grant: Pick<Grant, 'id' | 'by' | 'session_id'> };

/** Marks are what ends a grant: they can be set while the database is away, and no restore takes them back. */
export async function stillStanding<T extends Given>(context: ClientContext, grants: T[]): Promise<T[]> {
  const marks = new Map<string, Promise<Mark | undefined>>();
  const markedAt = async (kind: 'cancel' | 'revocation' | 'end', about: string): Promise<number> => {
    const key = `${kind} ${about}`;
    if (!marks.has(key)) marks.set(key, readMark(context, kind, about));
    return (await marks.get(key))?.at ?? -Infinity;
  };
  const stands = async ({ grant, proposedAt, givenAt }: Given): Promise<boolean> => {
    const [cancel, revocation, end] = await Promise.all([
      markedAt('cancel', grant.session_id),
      markedAt('revocation', grant.by),
      markedAt('end', grant.id),
    ]);
    return cancel < proposedAt && revocation < givenAt && end === -Infinity;
  };
  const standing = await pMap(grants, stands, { concurrency: 8 });
  return grants.filter((_grant, index) => standing[index]);
}

/** The standing confirmations that people have given with `remember_s`. With no database there are none. */
export class Grants {
  constructor(private readonly context: ClientContext) {}

  /** Those in force, newest first. */
  async list(query: GrantQuery = {}, { scope }: CallOptions = {}): Promise<GrantPage> {
    const { context } = this;
    const { limit = PAGE_SIZE, ...filter } = parse(grantQuery, query);
    const by = scope ? scope.subject : filter.by;
    if (!context.database.configured || (scope && (!by || by !== (filter.by ?? by))))
      return withStatus(200, { items: [], next_cursor: null });
    const found = await withGrants(context, (rows) => rows.find({ ...filter, by }, limit + 1));
    const page = found.slice(0, limit);
    const standing = await stillStanding(context, page);
    const ended = page.filter((each) => !standing.includes(each)).map(({ grant }) => grant.id);
    await withGrants(context, (rows) => rows.remove(ended));
    const last = found.length > limit && page.at(-1);
    return withStatus(200, { items: standing.map(({ grant }) => grant), next_cursor: last ? cursorAfter(last) : null });
  }

  /** Ends a grant, so that its giver is asked again. */
  async delete(id: string, { scope }: CallOptions = {}): Promise<{ id: string }> {
    const { context } = this;
    const mayExist = context.database.configured && /^grt_[\da-f]{32}$/.test(id);
    const [found] = mayExist ? await withGrants(context, (rows) => rows.find({ id }, 1)) : [];
    if (!found || (scope && scope.subject !== found.grant.by)) throw notFound('grant');
    await setMark(context, 'end', id);
    await withGrants(context, (rows) => rows.remove([id]));
    return withStatus(200, { id });
  }
}
