import { ParleyError } from '../domain/shared/errors';
import type { Db } from './schema';

/* Ids are unique only within a Temporal namespace, so a database serves just one. The first to use it gets it. */

export class OtherNamespaceError extends ParleyError {
  constructor(owner: string, namespace: string) {
    const message =
      `The database belongs to Temporal namespace "${owner}", and this process is in "${namespace}". Two namespaces ` +
      'cannot share one: give this one its own, in `database` or PARLEY_DATABASE_URL.';
    super({ code: 'unavailable', message });
  }
}

async function ownerOf(db: Db): Promise<string | undefined> {
  return (await db.selectFrom('parley_namespace').select('name').executeTakeFirst())?.name;
}

/** Throws if the database is another namespace's. */
export async function checkOwner(db: Db, namespace: string): Promise<void> {
  const owner = (await ownerOf(db)) ?? namespace;
  if (owner !== namespace) throw new OtherNamespaceError(owner, namespace);
}

/** Only reads, once the database has its owner. */
export async function claimFor(db: Db, namespace: string): Promise<void> {
  if (namespace === '') return;
  let owner = await ownerOf(db);
  if (owner === undefined) {
    // A database of 0.2.0 names no owner, but its journal says who has written to it.
    const queues = (await db.selectFrom('parley_journal_heads').select('queue').execute()).map(({ queue }) => queue);
    const stranger = queues.some((queue) => queue.startsWith(`${namespace}/`)) ? undefined : queues[0];
    if (stranger !== undefined) throw new OtherNamespaceError(stranger.replace(/\/.*/s, ''), namespace);
    await db
      .insertInto('parley_namespace')
      .values({ id: 1, name: namespace })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    owner = await ownerOf(db);
  }
  if (owner !== namespace) throw new OtherNamespaceError(owner ?? '', namespace);
}
