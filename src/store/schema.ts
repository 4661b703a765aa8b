import type { Kysely } from 'kysely';
import type { Budget, Line } from '../domain/limits/ledger';
import type { JournalTables } from './journal-tables';

/** Whatever may hold someone's text is stored as JSON, whose escapes carry NUL and unpaired surrogates unharmed. */
type JsonText = string;

export interface Tables extends JournalTables {
  /** Kept by Kysely's `Migrator`. */
  parley_schema_migrations: { name: string; timestamp: string };
  /** One row: the Temporal namespace that the database serves. */
  parley_namespace: { id: number; name: string };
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
  /** The keys are `authorKey`s. `value` is a `StoredGrant`. */
  parley_grants: {
    id: string;
    queue: string;
    code: string;
    action_id: string;
    session_key: string;
    customer_key: string;
    giver_key: string;
    created_at: number;
    expires_at: number;
    value: JsonText;
    arguments: JsonText;
  };
  parley_budgets: Budget;
  parley_charges: Line;
  /** For each limit: in which copy of the database its charges were last known to be all there, and when. */
  parley_recounts: { id: string; copy: string; whole_at: number };
  parley_revocations: { subject_key: string; revoked_at: string };
  parley_agent_states: { owner_id: string; task_id: string; digest: string; value: JsonText };
}

export type Db = Kysely<Tables>;
