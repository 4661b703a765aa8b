import Database from 'libsql';
import { eventually } from '../support/parley';

/** Faults of a SQLite database that is in use. Each gives the function that ends it. */

async function forEachTable(url, pattern, statementsFor) {
  const database = new Database(url.slice('file:'.length));
  const change = database.transaction(() => {
    const tables = database
      .prepare(`select name from pragma_table_list where type = 'table' and name like ?`)
      .all(pattern);
    for (const statement of tables.flatMap(({ name }) => statementsFor(name))) database.exec(statement);
  });
  try {
    // SQLite's own wait for the lock would block this process, which may hold it.
    await eventually(() => change.immediate());
  } finally {
    database.close();
  }
}

/** Every query fails. */
export async function takeAway(url) {
  await forEachTable(url, 'parley%', (name) => `alter table ${name} rename to away_${name}`);
  return () => forEachTable(url, 'away%', (name) => `alter table ${name} rename to ${name.slice('away_'.length)}`);
}

const WRITES = ['insert', 'update', 'delete'];

/** Every write fails. */
export async function makeReadOnly(url) {
  const refuse = (name, write) =>
    `create trigger no_${write}_${name} before ${write} on ${name} begin select raise(abort, 'read-only'); end`;
  await forEachTable(url, 'parley%', (name) => WRITES.map((write) => refuse(name, write)));
  return () => forEachTable(url, 'parley%', (name) => WRITES.map((write) => `drop trigger no_${write}_${name}`));
}
