import { sql } from 'kysely';
import { Client } from 'pg';
import { Database } from '../../src/store';
import { openDriver } from '../../src/store/database';
import { eventually } from '../support/parley';
import { withPostgres } from '../support/postgres';
import { hasPgBouncer, withPgBouncer } from './pgbouncer';

const LIMIT = 'show idle_in_transaction_session_timeout';

function behindPgBouncer(title, body, options = { poolSize: 1 }) {
  (hasPgBouncer ? test : test.skip)(`behind PgBouncer (needs pgbouncer and PostgreSQL), ${title}`, () =>
    withPostgres((direct) =>
      withPgBouncer(
        direct,
        async (url, outage) => {
          const database = new Database(url);
          await body(database, url, outage).finally(() => database.close());
        },
        options,
      ),
    ),
  );
}

behindPgBouncer('more failures than the pool has connections leave it working', async (database, _url, outage) => {
  const read = () => database.use((store) => store.room('none'));
  await eventually(read);
  outage.begin();
  const failures = await Promise.allSettled(Array.from({ length: 25 }, read));
  expect(new Set(failures.map(({ reason }) => reason?.code))).toEqual(new Set(['unavailable']));
  await outage.end();
  await eventually(read);
});

behindPgBouncer("a transaction's time limit does not reach the next client", async (database, url) => {
  const inside = await eventually(() =>
    database.query((db) => db.transaction().execute((transaction) => sql.raw(LIMIT).execute(transaction))),
  );
  expect(inside.rows).toEqual([{ idle_in_transaction_session_timeout: '10s' }]);
  const other = new Client({ connectionString: url });
  await other.connect();
  const { rows } = await other.query(LIMIT).finally(() => other.end());
  expect(rows).toEqual([{ idle_in_transaction_session_timeout: '0' }]);
});

behindPgBouncer(
  'several clients migrate at once, and leave no lock on any connection',
  async (database, url) => {
    const probe = await openDriver(url);
    await eventually(() => sql`select 1`.execute(probe.db)).finally(() => probe.db.destroy());
    const others = Array.from({ length: 5 }, () => new Database(url));
    await Promise.all(others.map((each) => each.use((store) => store.migrate()).finally(() => each.close())));
    const locks = sql`select 1 from pg_locks l join pg_database d on d.oid = l.database
      where locktype = 'advisory' and datname = current_database()`;
    expect((await database.query((db) => locks.execute(db))).rows).toEqual([]);
  },
  { poolSize: 3, waitS: 30 },
);
