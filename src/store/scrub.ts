import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import type { Db } from './schema';

/*
 * `secure_delete` zeroes a row as SQLite deletes it, but copies stay in three places:
 *
 * - The search index only notes a deletion, and the note repeats the terms.
 * - A page that has passed rows to its neighbours still has them in its unused middle.
 * - The write-ahead log has the earlier versions of pages.
 *
 * `rebuild` and `vacuum` would clear the first two, but lock out every writer for as long as the whole file takes. So the
 * work is done in short steps.
 */

const PAGES_PER_STEP = { merged: 200, read: 1000 };
/** The size of a B-tree page's header, by the page's first byte. See https://sqlite.org/fileformat.html#b_tree_pages. */
const HEADER_BYTES: Record<number, number> = { 2: 12, 5: 12, 10: 8, 13: 8 };
/** Other pages begin with a page number. Up to twice this, its first byte is none of those. */
const MAX_PAGES = 2 ** 24;

type Run = <T>(work: (db: Db) => Promise<T>) => Promise<T>;

/** Overwrites every copy in SQLite's files of what has been deleted so far. It yields whenever others should have a turn. */
export async function* scrub(run: Run): AsyncGenerator<void> {
  const write: Run = (work) => run((db) => db.transaction().execute(work));
  yield* scrubIndex(run, write);
  yield* scrubPages(run, write);
  await run(emptyLog);
}

async function* scrubIndex(run: Run, write: Run): AsyncGenerator<void> {
  const tracer = await write(beginMerge);
  while (await write(continueMerge)) yield;
  // FTS5 can keep its notes in a merge of segments that are all of one level, as those of a small index are.
  if (await run((db) => indexHolds(db, tracer))) await write((db) => command(db, 'rebuild'));
}

async function* scrubPages(run: Run, write: Run): AsyncGenerator<void> {
  const { pages, autoVacuum } = await run((db) =>
    one<{ pages: number; autoVacuum: number }>(
      db,
      'select page_count as pages, auto_vacuum as autoVacuum from pragma_page_count, pragma_auto_vacuum',
    ),
  );
  // Parley never sets `auto_vacuum`, whose pages can pass for a B-tree's.
  if (autoVacuum || pages >= MAX_PAGES) return void (await run((db) => sql`vacuum`.execute(db)));
  // The first page has only the schema.
  for (let first = 2; first <= pages; first += PAGES_PER_STEP.read) {
    await write((db) => zeroUnused(db, first, Math.min(first + PAGES_PER_STEP.read - 1, pages)));
    yield;
  }
}

/** Copies the log into the file, and empties it. */
async function emptyLog(db: Db): Promise<void> {
  if (!(await one<{ busy: number }>(db, 'pragma wal_checkpoint(truncate)')).busy) return;
  const message = "Another connection's transaction keeps SQLite from emptying its write-ahead log";
  throw Object.assign(new Error(message), { code: 'SQLITE_BUSY' });
}

async function one<Row>(db: Db, query: string): Promise<Row> {
  return (await sql.raw<Row>(query).execute(db)).rows[0] as Row;
}

async function command(db: Db, name: string, value: number | null = null): Promise<void> {
  const values = sql`(${name}, cast(${value} as integer))`;
  await sql`insert into parley_journal_index (parley_journal_index, rank) values ${values}`.execute(db);
}

/** Gives part of a term that was deleted last and sorts last. Once that has left the index, so has every other. */
async function beginMerge(db: Db): Promise<string> {
  const terms = `zz${randomBytes(16).toString('hex')}`;
  await db.insertInto('parley_journal_terms').values({ resource_id: terms, terms }).execute();
  await db.deleteFrom('parley_journal_terms').where('resource_id', '=', terms).execute();
  // With the default of 4, two or three new segments would bring the merge to a halt.
  await command(db, 'usermerge', 2);
  await command(db, 'merge', -PAGES_PER_STEP.merged);
  // The index leaves out what a term shares with the one before it.
  return terms.slice(-16);
}

/** False if there was nothing left to merge. */
async function continueMerge(db: Db): Promise<boolean> {
  const changes = async (): Promise<number> => (await one<{ n: number }>(db, 'select total_changes() as n')).n;
  const before = await changes();
  await command(db, 'merge', PAGES_PER_STEP.merged);
  return (await changes()) - before > 1;
}

async function indexHolds(db: Db, text: string): Promise<boolean> {
  const found = sql`select 1 from parley_journal_index_data where instr(block, cast(${text} as blob)) limit 1`;
  return (await found.execute(db)).rows.length > 0;
}

/** Zeroes what lies between a page's list of cells and the cells themselves. */
async function zeroUnused(db: Db, first: number, last: number): Promise<void> {
  const { rows } = await sql<{ pgno: number; data: ArrayBuffer }>`
    with recursive wanted (n) as (select ${first} union all select n + 1 from wanted where n < ${last})
    select pgno, data from wanted cross join sqlite_dbpage on pgno = n`.execute(db);
  for (const { pgno, data } of rows) {
    const page = Buffer.from(data);
    const header = HEADER_BYTES[page.readUInt8(0)];
    if (header === undefined) continue;
    const unused = page.subarray(header + 2 * page.readUInt16BE(3), page.readUInt16BE(5) || page.length);
    if (unused.equals(Buffer.alloc(unused.length))) continue;
    unused.fill(0);
    await sql`update sqlite_dbpage set data = ${page} where pgno = ${pgno}`.execute(db);
  }
}
