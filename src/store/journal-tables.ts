/*
 * The journal's tables. Times are milliseconds since the epoch, and flags are 0 or 1. `queue` names a deployment, as
 * NAMESPACE/TASK_QUEUE, so that several can share a database.
 */

/** JSON that has passed through the payload codec. */
type Encoded = string;

/**
 * How a person or a group is related to a resource.
 *
 * - `customer`: the action or the run is on their behalf.
 * - `responder`: they answered, declined or cancelled the question, or it was put to them alone.
 * - `correspondent`: the stream holds their message, or the answer to it.
 * - `voter`: they decided on somebody else's action.
 * - `mentioned`: they acted as an operator, or sent a command, whatever became of it.
 * - `reader`: they may read it from any session.
 * - `awaited`: they may decide it now, unless they are also `excluded`.
 */
export type Relation =
  'customer' | 'responder' | 'correspondent' | 'voter' | 'mentioned' | 'reader' | 'awaited' | 'excluded';

/** How far a row is on its way into the search index. An `outdated` one has the text that 0.2.0 wrote, and no decision. */
export const INDEXING = { outdated: 0, due: 1, done: 2 } as const;

/** Actions are tallied by the quarter of an hour, since every time zone's days begin on one. */
export const SLOT_MS = 900_000;

export interface ResourceRow {
  id: string;
  queue: string;
  flow: string;
  workflow_id: string;
  first_run_id: string;
  /** The row holds this run's history as far as `history_length`. */
  run_id: string;
  history_length: number;
  /** Rises with each write. A writer names the version that it read, so a slower one cannot undo a faster one. */
  version: number;
  /** When to ask Temporal whether the history has grown. Null once the workflow has closed. */
  check_at: number | null;
  status: string;
  /** For a room, the last event of its log that the feed has. */
  log_seq: number;
  session_id: string | null;
  /** An action's code or a sub-agent's name, and otherwise empty. */
  code: string;
  created_at: number;
  expires_at: number | null;
  ended_at: number | null;
  /** The feed's position when the resource ended, so that metrics count each ending once. */
  ended_seq: number | null;
  /** The hash of the create body, for a repeated `Idempotency-Key`. */
  digest: string | null;
  /** What `q` looks in: see `storedText`. */
  search: string;
  /** One of `INDEXING`. */
  indexing: number;
  /** An action's `Decision` once it has one, and otherwise empty. */
  decision: string;
  /** How long people took to approve or decline it. */
  decision_ms: number | null;
  summary: Encoded;
  resource: Encoded;
  /** Only 0.2.0 wrote these: a session cancel that this resource had yet to be sent, and its command. */
  owed_by: string | null;
  owed_command: Encoded | null;
  /** An erased row keeps only what the audit shows of it. */
  erased: number;
}

export interface EventRow {
  queue: string;
  seq: number;
  /** Of the transaction that wrote it. See `cursors.ts` in the journal. */
  stamp: number;
  id: string;
  type: string;
  timestamp: string;
  resource_id: string;
  /** Null for a room's event, whose data is in the room's log at `log_seq`. An erasure's notice has `noticeTag`s. */
  data: Encoded | null;
  log_seq: number | null;
}

export interface ErasureRow {
  id: string;
  queue: string;
  /** Whom to erase. Null once all is deleted, and only the file is left to scrub. */
  target: Encoded | null;
  /** Tells a repeat from another request under the same `Idempotency-Key`. */
  digest: string;
  created_at: number;
  ended_at: number | null;
  /** How many resources it has erased. */
  erased: number;
  /** A JSON list. */
  kept: string;
  /** When a process may next work on it. Null once it is done. */
  due_at: number | null;
}

export interface JournalTables {
  /** Writers lock their deployment's row here, so events are numbered in the order in which they commit. */
  parley_journal_heads: { queue: string; last_seq: number; stamp: number };
  parley_journal_sweeps: {
    queue: string;
    /** When the last finished sweep of Temporal's index began. 0 until the past has been taken in. */
    swept_at: number;
    /** The same, for the last sweep that also looked at every open workflow. */
    fully_swept_at: number;
    due_at: number;
  };
  parley_journal_resources: ResourceRow;
  parley_journal_events: EventRow;
  /** `person` is the hash of a name such as `user:mia` or `group:managers`. */
  parley_journal_people: { person: string; relation: Relation; resource_id: string };
  /** Kept up by each write, so that a list's `total` and the metrics need not count rows. */
  parley_journal_counts: { queue: string; flow: string; status: string; code: string; total: number };
  /** The same for actions by their time of creation, which `slot` is rounded down from. */
  parley_journal_tallies: {
    queue: string;
    slot: number;
    code: string;
    status: string;
    decision: string;
    total: number;
  };
  /** A row's hashed terms, with spaces between them. PostgreSQL indexes them with GIN, and SQLite in `parley_journal_index`. */
  parley_journal_terms: { resource_id: string; terms: string };
  /** Runs whose history could not be decoded. They are tried again. */
  parley_journal_unread: { queue: string; flow: string; workflow_id: string; run_id: string; due_at: number };
  /** Resources with a stored command that no worker has judged. See `nudges.ts` in the journal. */
  parley_journal_nudges: { queue: string; resource_id: string; ends_at: number };
  parley_erasures: ErasureRow;
  /** The runs that an erasure has yet to see gone from Temporal. */
  parley_erasure_runs: { erasure_id: string; workflow_id: string; run_id: string };
  /** The erased resources that Temporal has no mark of yet. */
  parley_erased_keys: { queue: string; workflow_id: string };
}

export const CREATE_JOURNAL = [
  `create table parley_journal_heads (queue text primary key, last_seq bigint not null)`,
  `create table parley_journal_sweeps (
    queue text primary key, swept_at bigint not null, fully_swept_at bigint not null, due_at bigint not null)`,
  `create table parley_journal_resources (
    id text primary key, queue text not null, flow text not null, workflow_id text not null,
    first_run_id text not null, run_id text not null, history_length integer not null, version integer not null,
    check_at bigint, status text not null, log_seq integer not null,
    session_id text, code text not null, created_at bigint not null, expires_at bigint, ended_at bigint,
    ended_seq bigint, digest text, erased integer not null, owed_by text, owed_command text,
    search text not null, summary text not null, resource text not null)`,
  `create index parley_journal_by_creation on parley_journal_resources (queue, flow, status, created_at, id)`,
  `create index parley_journal_by_ending on parley_journal_resources (queue, flow, status, ended_at, id)
    where ended_at is not null`,
  `create index parley_journal_by_expiry on parley_journal_resources (queue, flow, status, expires_at, id)
    where expires_at is not null`,
  `create index parley_journal_by_code on parley_journal_resources (queue, flow, status, code, created_at, id)`,
  `create index parley_journal_by_session on parley_journal_resources (session_id)`,
  `create index parley_journal_by_workflow on parley_journal_resources (workflow_id)`,
  `create index parley_journal_by_check on parley_journal_resources (queue, check_at) where check_at is not null`,
  `create table parley_journal_events (
    queue text not null, seq bigint not null, id text not null, type text not null, timestamp text not null,
    resource_id text not null, log_seq integer, data text, primary key (queue, seq))`,
  `create index parley_journal_events_by_resource on parley_journal_events (resource_id, seq)`,
  `create table parley_journal_people (
    person text not null, relation text not null, resource_id text not null,
    primary key (person, relation, resource_id))`,
  `create index parley_journal_people_by_resource on parley_journal_people (resource_id)`,
  `create table parley_journal_counts (
    queue text not null, flow text not null, status text not null, code text not null, total bigint not null,
    primary key (queue, flow, status, code))`,
  `create table parley_journal_unread (
    queue text not null, flow text not null, workflow_id text not null, run_id text not null, due_at bigint not null,
    primary key (queue, workflow_id, run_id))`,
  `create table parley_erasures (
    id text primary key, queue text not null, target text, digest text not null, created_at bigint not null,
    ended_at bigint, kept text not null, due_at bigint)`,
  `create index parley_erasures_by_due on parley_erasures (queue, due_at) where due_at is not null`,
  `create table parley_erasure_runs (
    erasure_id text not null, workflow_id text not null, run_id text not null,
    primary key (erasure_id, workflow_id, run_id))`,
];

export const CREATE_SEARCH = {
  both: [
    `alter table parley_journal_resources add column indexing integer not null default 0`,
    `alter table parley_journal_resources add column decision text not null default ''`,
    `alter table parley_journal_resources add column decision_ms bigint`,
    `create index parley_journal_by_indexing on parley_journal_resources (queue, indexing, created_at) where indexing < 2`,
    `create index parley_journal_by_decision on parley_journal_resources (queue, created_at, code, status, decision_ms)
      where decision_ms is not null`,
    `create table parley_journal_tallies (
      queue text not null, slot bigint not null, code text not null, status text not null, decision text not null,
      total bigint not null, primary key (queue, slot, code, status, decision))`,
    `insert into parley_journal_tallies
      select queue, created_at - created_at % 900000, code, status, '', count(*) from parley_journal_resources
      where flow = 'action' and erased = 0 group by 1, 2, 3, 4`,
  ],
  postgres: [
    `create table parley_journal_terms (resource_id text primary key, terms tsvector not null)`,
    // Kept in the row where they fit, or the planner would take the table for a small one and read all of it.
    `alter table parley_journal_terms alter column terms set storage main`,
    `create index parley_journal_index on parley_journal_terms using gin (terms) with (gin_pending_list_limit = 512)`,
  ],
  sqlite: [
    `create table parley_journal_terms (number integer primary key, resource_id text not null unique, terms text not null)`,
    // Not with `secure-delete`, which in SQLite 3.45 is fifty times slower and makes `integrity_check` fail.
    `create virtual table parley_journal_index using fts5 (terms, content = parley_journal_terms, content_rowid = number,
      tokenize = ascii, detail = none, columnsize = 0)`,
    `create trigger parley_journal_terms_added after insert on parley_journal_terms begin
      insert into parley_journal_index (rowid, terms) values (new.number, new.terms); end`,
    `create trigger parley_journal_terms_deleted after delete on parley_journal_terms begin
      insert into parley_journal_index (parley_journal_index, rowid, terms) values ('delete', old.number, old.terms); end`,
  ],
};
