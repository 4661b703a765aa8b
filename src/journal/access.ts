import type { SelectQueryBuilder } from 'kysely';
import { namesOf } from '../client/groups';
import type { Scope } from '../client/shared/call';
import type { ParleyConfig } from '../config';
import { authorKey, type Db } from '../store';
import type { Relation } from '../store/journal-tables';
import type { Tables } from '../store/schema';

export type IdQuery = SelectQueryBuilder<Tables, never, { id: string }>;

/** A person's scope, with the hashes of the names that they go by. */
export interface Viewer extends Pick<Scope, 'sessionIds' | 'ids'> {
  keys: string[];
}

export async function keysOf(config: ParleyConfig, subject: string): Promise<string[]> {
  return (await namesOf(config, subject)).map(authorKey);
}

export async function viewerOf(config: ParleyConfig, { sessionIds, ids, subject }: Scope): Promise<Viewer> {
  return { sessionIds, ids, keys: subject === undefined ? [] : await keysOf(config, subject) };
}

/** SQL's `in` needs at least one value. The empty string matches no session, id or hash. */
export function nonEmpty(values: readonly string[]): readonly string[] {
  return values.length > 0 ? values : [''];
}

export function inSessions(db: Db, sessionIds: string[]): IdQuery {
  return db.selectFrom('parley_journal_resources').select('id').where('session_id', 'in', nonEmpty(sessionIds));
}

export function relatedTo(db: Db, keys: string[], ...relations: Relation[]): IdQuery {
  return db
    .selectFrom('parley_journal_people')
    .select('resource_id as id')
    .distinct()
    .where('person', 'in', nonEmpty(keys))
    .where('relation', 'in', relations);
}

/** The resources that a person could `GET`. */
export function visibleTo(db: Db, { sessionIds, ids, keys }: Viewer): IdQuery {
  const named = db
    .selectFrom('parley_journal_resources')
    .select('id')
    .where('id', 'in', nonEmpty(ids))
    // Not `is null`, which SQLite would serve from the index of sessions.
    .where((eb) => eb(eb.fn.coalesce('session_id', eb.val('')), '=', ''));
  return inSessions(db, sessionIds)
    .union(named)
    .union(relatedTo(db, keys, 'reader'));
}
