import { sql, type SelectQueryBuilder } from 'kysely';
import { userName } from '../domain/approvals/names';
import type { Reader } from '../domain/approvals/sight';
import { authorKey, type Db } from '../store';
import type { Relation, ResourceRow } from '../store/journal-tables';
import type { Tables } from '../store/schema';
import { hash } from '../temporal/hash';

/** A person's token reads no stream and no sub-agent run. */
export const PERSONS_FLOWS = ['clarification', 'action', 'room'];

export type IdQuery = SelectQueryBuilder<Tables, never, { id: string }>;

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

/** `sightOf` in SQL: the resources that a reader could `GET`. */
export function visibleTo(db: Db, { sessionIds, ids, subject, names = [] }: Reader): IdQuery {
  const resources = db.selectFrom('parley_journal_resources as own').select('own.id');
  const people = db.selectFrom('parley_journal_people as p').select('p.resource_id as id');
  const peopleOfOwn = people.where(sql`p.resource_id`, '=', sql`own.id`);
  const named = resources
    .where('id', 'in', nonEmpty(ids))
    // Not `is null`, which SQLite would serve from the index of sessions.
    .where((eb) => eb(eb.fn.coalesce('session_id', eb.val('')), '=', ''));
  const ofSessions = resources.where('session_id', 'in', nonEmpty(sessionIds));
  if (subject === undefined) return ofSessions.union(named);

  const shared = ofSessions
    .where((eb) =>
      eb('flow', '!=', 'clarification').or(eb.not(eb.exists(peopleOfOwn.where('relation', '=', 'reader')))),
    )
    .union(named);
  if (subject === null) return shared;
  const self = authorKey(userName(subject));
  const asCustomer = peopleOfOwn.where('relation', '=', 'customer').where('person', '=', self);
  return shared.union(
    resources
      .where('own.id', 'in', relatedTo(db, [self, ...names.map(authorKey)], 'reader'))
      .where((eb) => eb('flow', '!=', 'action').or(eb.not(eb.exists(asCustomer)))),
  );
}

/** `visibleTo` the other way round: the session, or the room, and the keys of the names through which a row is seen. */
export async function seersOf(
  db: Db,
  { id, flow, session_id }: Pick<ResourceRow, 'id' | 'flow' | 'session_id'>,
): Promise<string[]> {
  if (!PERSONS_FLOWS.includes(flow)) return [];
  const people = await db.selectFrom('parley_journal_people').selectAll().where('resource_id', '=', id).execute();
  const having = (wanted: Relation): string[] =>
    people.filter(({ relation }) => relation === wanted).map(({ person }) => person);
  const readers = having('reader');
  if (flow === 'clarification' && readers.length > 0) return readers;
  const customers = having('customer');
  return [session_id ?? id, ...readers.filter((key) => !customers.includes(key))];
}

/** What an erasure's notice keeps of one of those. It is short and salted, so it links no two rows and names nobody. */
export const noticeTag = (resourceId: string, seer: string): string => hash(resourceId, seer).slice(0, 8);

/** What waits for one of `keys`. A question that names nobody and has no customer waits for whoever has its session. */
export function waitingFor(db: Db, keys: string[], ownKey: string, sessionIds: string[] = []): IdQuery {
  const awaited = db
    .selectFrom('parley_journal_people as p')
    .select('p.person')
    .where(sql`p.resource_id`, '=', sql`own.id`)
    .where('relation', '=', 'awaited');
  const ofAnybody = db
    .selectFrom('parley_journal_resources as own')
    .select('own.id')
    .where('session_id', 'in', nonEmpty(sessionIds))
    .where((eb) => eb.and({ flow: 'clarification', status: 'pending' }).and(eb.not(eb.exists(awaited))));
  return relatedTo(db, keys, 'awaited')
    .except(relatedTo(db, [ownKey], 'excluded'))
    .union(ofAnybody);
}
