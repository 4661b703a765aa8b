import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sql } from 'kysely';
import Sqlite from 'libsql';
import { Database } from '../../src/store';
import { openDriver } from '../../src/store/database';
import { migrate } from '../../src/store/migrations';
import { scrub } from '../../src/store/scrub';
import { bytesOf } from '../support/sqlite';

let folder, url, database;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'parley-scrub-'));
  url = `file:${folder}/parley.db`;
  database = new Database(url, undefined, { deferFlush: true });
});
afterEach(() => database.close().then(() => rmSync(folder, { recursive: true })));

const run = (work) => database.query(work);
const rowsOf = async (query) => (await run((db) => query.execute(db))).rows;
const digest = (text) => createHash('sha1').update(text).digest('hex');
/** The index leaves out what a term shares with the one before it, so a term names its owner at its end. */
const termOf = (owner, n) => `a${digest(`${owner} ${n}`).slice(0, 12)}of${owner}x`;
const ownersInFiles = () => new Set([...bytesOf(url).matchAll(/of(\d+)x/g)].map(([, owner]) => Number(owner)));

async function write(db, owner, size) {
  const terms = Array.from({ length: size }, (_, n) => termOf(owner, n)).join(' ');
  await remove(db, owner);
  await db
    .insertInto('parley_journal_terms')
    .values({ resource_id: `r${owner}`, terms })
    .execute();
}
const remove = (db, owner) => db.deleteFrom('parley_journal_terms').where('resource_id', '=', `r${owner}`).execute();

test.each([
  { rounds: 40, rows: 1, words: 150 },
  { rounds: 2, rows: 600, words: 30 },
  { rounds: 1, rows: 300, words: 400 },
])('no byte of a deleted row is left, and no other row is harmed: %j', async ({ rounds, rows, words }) => {
  let [seed, next] = [rows, 0];
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const live = new Set<number>();
  const add = (db) => (live.add(next), write(db, next++, 1 + below(words)));
  for (let round = 0; round < rounds; round++) {
    await run((db) =>
      db.transaction().execute(async (transaction) => {
        for (let n = 0; n < rows; n++) {
          await add(transaction);
          const changed = next - 1 - below(30);
          if (live.has(changed)) await write(transaction, changed, 1 + below(words));
        }
        for (const owner of live) if (below(3) === 0 && live.delete(owner)) await remove(transaction, owner);
      }),
    );

    for await (const _step of scrub(run)) await run(add);

    expect([...ownersInFiles()].filter((owner) => !live.has(owner))).toEqual([]);
  }
  expect(await rowsOf(sql`pragma integrity_check`)).toEqual([{ integrity_check: 'ok' }]);
  await rowsOf(sql`insert into parley_journal_index (parley_journal_index, rank) values ('integrity-check', 1)`);
  expect(await rowsOf(sql`select rowid from parley_journal_index('a*')`)).toHaveLength(live.size);
});

test('nothing is left where a row was before it moved to another page', async () => {
  const upsert = (db, owner, size) =>
    sql`insert into parley_revocations values (${`r${owner}`}, ${`of${owner}x`.padEnd(60).repeat(size)})
      on conflict do update set revoked_at = excluded.revoked_at`.execute(db);
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  await run((db) =>
    db.transaction().execute(async (transaction) => {
      for (let n = 0; n < 3000; n++) await upsert(transaction, Math.floor(n / 3) + below(30), 3 + below(30));
    }),
  );
  await rowsOf(sql`update parley_revocations set revoked_at = '' where substr(subject_key, 2) % 2 = 1`);
  await rowsOf(sql`pragma wal_checkpoint(truncate)`);
  const blanked = () => [...ownersInFiles()].filter((owner) => owner % 2 === 1);
  expect(blanked()).not.toEqual([]);

  for await (const _step of scrub(run));

  expect(blanked()).toEqual([]);
  expect(await rowsOf(sql`pragma integrity_check`)).toEqual([{ integrity_check: 'ok' }]);
});

test('a reader that still sees a deleted row holds a scrub up until it has finished', async () => {
  await run((db) => write(db, 1, 5));
  const reader = new Sqlite(url.slice('file:'.length));
  reader.exec('begin; select count(*) from parley_journal_terms');
  await run((db) => remove(db, 1));
  const refusals = [];
  const refuse = (error) => {
    if (refusals.push(error.code) === 2) reader.exec('commit');
    throw error;
  };

  for await (const _step of scrub((work) => run((db) => work(db).catch(refuse))));

  expect(refusals).toEqual(['SQLITE_BUSY', 'SQLITE_BUSY']);
  expect(ownersInFiles()).toEqual(new Set());
  reader.close();
});

test('an upgrade clears what 0.1.0 deleted without zeroing it', async () => {
  const old = new Sqlite(url.slice('file:'.length));
  old.exec(
    `create table rooms (state text); insert into rooms values ('${'of1x '.repeat(90_000)}'); delete from rooms`,
  );
  old.close();

  for await (const _step of scrub(run));

  expect(ownersInFiles()).toEqual(new Set());
});

test('an upgrade does not rewrite a file that another process has rewritten while it waited', async () => {
  const driver = await openDriver(url);
  const other = new Sqlite(url.slice('file:'.length));
  other.exec('create table rooms (state text); begin immediate');
  const giveWay = (error) => {
    if (other.inTransaction) other.exec('commit; vacuum');
    throw error;
  };
  const waiting = { ...driver, run: (work) => driver.run(() => work().catch(giveWay)) };
  await waiting.run(() => migrate(waiting));

  // Each rewrite adds one to the schema's version.
  const alone = await openDriver(`file:${folder}/alone.db`);
  await sql`create table rooms (state text)`.execute(alone.db);
  await migrate(alone);
  const versionOf = async ({ db }) => (await sql`pragma schema_version`.execute(db)).rows;
  expect(await versionOf(driver)).toEqual(await versionOf(alone));
  await Promise.all([driver.db.destroy(), alone.db.destroy(), other.close()]);
});
