import type { Grant, GrantQuery } from '../domain/actions/grants';
import type { JsonObject } from '../domain/shared/json';
import { authorKey, type Codec } from './codec';
import type { Db } from './schema';

/** A grant, with what decides whether it still stands. */
export interface StoredGrant {
  grant: Grant;
  /** When Temporal started the action that made it. A cancel of the session from then on ends it. */
  proposedAt: number;
  /** When its giver confirmed. A revocation from then on ends it. */
  givenAt: number;
  /** True if its giver was shown a caller's own words, in place of the arguments. */
  ownPrompt: boolean;
}

export type GrantFilter = Omit<GrantQuery, 'limit'> & { id?: string };

export const cursorAfter = ({ grant }: StoredGrant): string => `${Date.parse(grant.created_at)}-${grant.id}`;

/** One deployment's grants. They are found by hashes, since a codec does not cover the columns that are searched. */
export class GrantRows {
  constructor(
    private readonly db: Db,
    private readonly codec: Codec,
    private readonly queue: string,
  ) {}

  /** Also deletes those that have expired. */
  async add(stored: StoredGrant, args: JsonObject): Promise<void> {
    const { db, codec, queue } = this;
    const { id, by, session_id, customer_id, code, action_id, created_at, expires_at } = stored.grant;
    await db.deleteFrom('parley_grants').where('expires_at', '<=', Date.now()).execute();
    await db
      .insertInto('parley_grants')
      .values({
        id,
        queue,
        code,
        action_id,
        session_key: authorKey(session_id),
        customer_key: authorKey(customer_id),
        giver_key: authorKey(by),
        created_at: Date.parse(created_at),
        expires_at: Date.parse(expires_at),
        value: await codec.encode(stored, id),
        arguments: await codec.encode(args, id),
      })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  /** Those that have not expired, newest first. */
  async find({ id, session_id, customer_id, by, code, cursor }: GrantFilter, limit: number): Promise<StoredGrant[]> {
    const hashed = (value?: string): string | undefined => value && authorKey(value);
    const keys = { session_key: hashed(session_id), customer_key: hashed(customer_id), giver_key: hashed(by) };
    const [time, lastId = ''] = cursor?.split('-') ?? [];
    const rows = await this.db
      .selectFrom('parley_grants')
      .select(['id', 'value'])
      .where((row) => row.and({ queue: this.queue, id, code, ...keys }))
      .where('expires_at', '>', Date.now())
      .$if(cursor !== undefined, (query) =>
        query.where((row) => row(row.refTuple('created_at', 'id'), '<', row.tuple(Number(time), lastId))),
      )
      .orderBy('created_at', 'desc')
      .orderBy('id', 'desc')
      .limit(limit)
      .execute();
    return Promise.all(rows.map((row) => this.codec.decode<StoredGrant>(row.value, row.id)));
  }

  /** The arguments that its giver approved. Undefined if it has been deleted. */
  async argumentsOf(id: string): Promise<JsonObject | undefined> {
    const row = await this.db.selectFrom('parley_grants').select('arguments').where('id', '=', id).executeTakeFirst();
    return row && this.codec.decode<JsonObject>(row.arguments, id);
  }

  async remove(ids: string[]): Promise<void> {
    if (ids.length > 0) await this.db.deleteFrom('parley_grants').where('id', 'in', ids).execute();
  }
}

/** Deletes the grants of a session, or those that a person gave or that were given for them. */
export async function eraseGrants(
  db: Db,
  queue: string,
  { subject, session_id = '' }: { subject?: string; session_id?: string },
): Promise<void> {
  const key = authorKey(subject ?? session_id);
  await db
    .deleteFrom('parley_grants')
    .where('queue', '=', queue)
    .where((row) => row.or(subject === undefined ? { session_key: key } : { giver_key: key, customer_key: key }))
    .execute();
}
