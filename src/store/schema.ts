import { sql, type Kysely } from 'kysely';
import { CREATE_JOURNAL, type JournalTables } from './journal-tables';

/** Whatever may hold someone's text is stored as JSON, whose escapes carry NUL and unpaired surrogates unharmed. */
type JsonText = string;

export interface Tables extends JournalTables {
  parley_migrations: { version: number };
  parley_rooms: { room_id: string; revision: number; last_seq: number; state: JsonText };
  parley_room_events: {
    room_id: string;
    seq: number;
    event_id: string;
    kind: string;
    /** Groups the events that are looked up together: see `lanes.ts`. */
    lane: string | null;
    /** The `authorKey` of the person who wrote it. */
    author?: string | null;
    actor: JsonText;
    payload: JsonText;
    created_at: string;
  };
  parley_room_receipts: { room_id: string; command: string; receipt: JsonText };
  parley_room_pauses: { room_id: string; thread_id: string; discussion: JsonText };
  parley_room_attempts: { room_id: string; task_id: string; attempt: number; run_id: string };
  parley_room_calls: {
    room_id: string;
    task_id: string;
    attempt: number;
    beats: number;
    draft: JsonText | null;
    outcome: JsonText | null;
  };
  parley_revocations: { subject_key: string; revoked_at: string };
  parley_agent_states: { owner_id: string; task_id: string; digest: string; value: JsonText };
}

export type Db = Kysely<Tables>;

/** In SQL that both databases take. A released migration never changes: add another. */
const MIGRATIONS = [
  [
    `create table parley_rooms (
      room_id text primary key, revision integer not null, last_seq integer not null, state text not null)`,
    `create table parley_room_events (
      room_id text not null, seq integer not null, event_id text not null, kind text not null, lane text,
      created_at text not null, actor text not null, payload text not null,
      primary key (room_id, seq), unique (room_id, event_id))`,
    `create index parley_room_events_by_lane on parley_room_events (room_id, lane, seq) where lane is not null`,
    `create table parley_room_receipts (
      room_id text not null, command text not null, receipt text not null, primary key (room_id, command))`,
    `create table parley_room_pauses (
      room_id text not null, thread_id text not null, discussion text not null, primary key (room_id, thread_id))`,
    `create table parley_room_attempts (
      room_id text not null, task_id text not null, attempt integer not null, run_id text not null,
      primary key (room_id, task_id, attempt))`,
  ],
  [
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
  ],
];

async function versionOf(db: Db): Promise<number> {
  const rows = await db.selectFrom('parley_migrations').select('version').execute();
  return Math.max(0, ...rows.map(({ version }) => version));
}

/** Applies what is missing. With nothing missing it only reads, so that a role with no right to create may call it. */
export async function migrate(db: Db, lock: (transaction: Db) => Promise<unknown>): Promise<void> {
  // Any failure here that is not the missing table comes back below.
  if ((await versionOf(db).catch(() => 0)) >= MIGRATIONS.length) return;
  await db.transaction().execute(async (transaction) => {
    await lock(transaction);
    await sql`create table if not exists parley_migrations (version integer primary key)`.execute(transaction);
    let version = await versionOf(transaction);
    for (const statements of MIGRATIONS.slice(version)) {
      for (const statement of statements) await sql.raw(statement).execute(transaction);
      await transaction.insertInto('parley_migrations').values({ version: ++version }).execute();
    }
  });
}
