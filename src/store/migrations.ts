import { Migrator, sql, SqliteAdapter, type Migration } from 'kysely';
import type { Driver } from './drivers';
import { CREATE_JOURNAL, CREATE_SEARCH } from './journal-tables';
import type { Db } from './schema';

const isSqlite = (db: Pick<Db, 'getExecutor'>): boolean => db.getExecutor().adapter instanceof SqliteAdapter;

/** The statements must be SQL that both databases take. Those for `only` one of them follow. */
function migration(statements: string[], only?: { sqlite: string[]; postgres: string[] }): Migration {
  return {
    async up(db) {
      const own = only?.[isSqlite(db) ? 'sqlite' : 'postgres'] ?? [];
      for (const statement of [...statements, ...own]) await sql.raw(statement).execute(db);
    },
  };
}

/** They run in the order of their names. A released migration never changes: add another. */
const MIGRATIONS: Record<string, Migration> = {
  // A database of 0.1.0 has these tables already.
  '001-rooms': migration([
    `create table if not exists parley_migrations (version integer primary key)`,
    `insert into parley_migrations (version) values (1) on conflict do nothing`,
    `create table if not exists parley_rooms (
      room_id text primary key, revision integer not null, last_seq integer not null, state text not null)`,
    `create table if not exists parley_room_events (
      room_id text not null, seq integer not null, event_id text not null, kind text not null, lane text,
      created_at text not null, actor text not null, payload text not null,
      primary key (room_id, seq), unique (room_id, event_id))`,
    `create index if not exists parley_room_events_by_lane on parley_room_events (room_id, lane, seq)
      where lane is not null`,
    `create table if not exists parley_room_receipts (
      room_id text not null, command text not null, receipt text not null, primary key (room_id, command))`,
    `create table if not exists parley_room_pauses (
      room_id text not null, thread_id text not null, discussion text not null, primary key (room_id, thread_id))`,
    `create table if not exists parley_room_attempts (
      room_id text not null, task_id text not null, attempt integer not null, run_id text not null,
      primary key (room_id, task_id, attempt))`,
  ]),
  '002-journal': migration([
    `alter table parley_room_events add column author text`,
    `create index parley_room_events_by_author on parley_room_events (author) where author is not null`,
    `create table parley_room_calls (
      room_id text not null, task_id text not null, attempt integer not null, beats integer not null,
      draft text, outcome text, primary key (room_id, task_id, attempt))`,
    `create table parley_agent_states (
      owner_id text not null, task_id text not null, digest text not null, value text not null,
      primary key (owner_id, task_id, digest))`,
    `create table parley_revocations (subject_key text primary key, revoked_at text not null)`,
    ...CREATE_JOURNAL,
  ]),
  '003-feed-stamps': migration([
    `alter table parley_journal_heads add column stamp bigint not null default 0`,
    `alter table parley_journal_events add column stamp bigint not null default 0`,
  ]),
  '004-erasure': migration([
    `create table parley_namespace (id integer primary key, name text not null)`,
    `alter table parley_erasures add column erased integer not null default 0`,
    `create table parley_erased_keys (queue text not null, workflow_id text not null, primary key (queue, workflow_id))`,
    `insert into parley_erased_keys select distinct queue, workflow_id from parley_journal_resources where erased = 1`,
    `update parley_journal_resources set owed_by = null, owed_command = null where owed_by is not null and check_at is null`,
  ]),
  '005-search': migration(CREATE_SEARCH.both, CREATE_SEARCH),
  '006-grants': migration([
    `create table parley_grants (
      id text primary key, queue text not null, code text not null, action_id text not null, session_key text not null,
      customer_key text not null, giver_key text not null, created_at bigint not null, expires_at bigint not null,
      value text not null, arguments text not null)`,
    ...['session_key', 'customer_key', 'giver_key', 'queue'].map(
      (column) => `create index parley_grants_by_${column} on parley_grants (${column}, created_at, id)`,
    ),
    `create index parley_grants_by_action on parley_grants (action_id)`,
    `create index parley_grants_by_expiry on parley_grants (expires_at)`,
  ]),
  '007-limits': migration([
    `create table parley_budgets (
      budget text primary key, owner text, held text not null, spent text not null, spent_at bigint not null,
      due_at bigint not null)`,
    `create index parley_budgets_by_owner on parley_budgets (owner) where owner is not null`,
    `create index parley_budgets_by_due on parley_budgets (due_at) where owner is not null`,
    `create table parley_charges (
      run_id text not null, budget text not null, workflow_id text not null, state text not null, amount text not null,
      cleared text, step integer not null, window_ms bigint not null, spent_at bigint, spent_before text,
      charged_at bigint not null, due_at bigint not null, primary key (run_id, budget))`,
    `create index parley_charges_by_budget on parley_charges (budget, spent_at)`,
    `create index parley_charges_by_due on parley_charges (state, due_at)`,
  ]),
  '008-recounts': migration([
    `create table parley_recounts (id text primary key, copy text not null, whole_at bigint not null)`,
  ]),
  '009-nudges': migration([
    `create table parley_journal_nudges (queue text not null, resource_id text not null, ends_at bigint not null)`,
    `create index parley_journal_nudges_by_end on parley_journal_nudges (queue, ends_at)`,
  ]),
};

export async function missingMigrations({ db }: Driver): Promise<string[]> {
  const applied = await db.selectFrom('parley_schema_migrations').select('name').execute();
  return Object.keys(MIGRATIONS).filter((name) => !applied.some((row) => row.name === name));
}

/**
 * Leaves the work to a process that has the lock first: its `vacuum` or migration changes the schema's version. Otherwise
 * processes that start together would rewrite the file in turns, and none would get the lock to migrate it.
 */
async function vacuumOnce(driver: Driver): Promise<void> {
  const query = sql<{ schema_version: number }>`select schema_version from pragma_schema_version`;
  const version = async (): Promise<number | undefined> => (await query.execute(driver.db)).rows[0]?.schema_version;
  const before = await version();
  await driver.run(async () => {
    if ((await version()) === before) await sql`vacuum`.execute(driver.db);
  });
}

/**
 * Applies the missing migrations, all or none. If none is missing it only reads, so it works for a role that may not
 * create tables, and on a database that a newer release has migrated further.
 */
export async function migrate(driver: Driver): Promise<void> {
  // The usual failure is that the table does not exist yet. Any other failure happens again below.
  const missing = await missingMigrations(driver).catch((error: unknown) =>
    String(error).includes('no such table') ? Object.keys(MIGRATIONS) : undefined,
  );
  if (missing?.length === 0) return;
  // 0.1.0 did not zero what it freed, so a file from its time has old rows where no erasure looks.
  if (isSqlite(driver.db) && missing?.includes('004-erasure')) await vacuumOnce(driver);
  // The transaction is opened here, because the Migrator opens none on SQLite, and takes its lock outside of one.
  await driver.db.connection().execute(async (db) => {
    await sql`begin`.execute(db);
    try {
      const { error } = await new Migrator({
        db,
        provider: { getMigrations: async () => MIGRATIONS },
        migrationTableSchema: await driver.lockSchema(db),
        migrationTableName: 'parley_schema_migrations',
        migrationLockTableName: 'parley_schema_lock',
        disableTransactions: true,
      }).migrateToLatest();
      if (error) throw error as Error;
      await sql`commit`.execute(db);
    } catch (error) {
      // If the connection has broken, the first error says more than this one would.
      await sql`rollback`.execute(db).catch(() => undefined);
      throw error;
    }
  });
}
