import { ACTION_STATUSES, type ActionStatus } from '../actions/resource';
import type { JsonObject } from '../shared/json';
import type { ListFilters } from './lists';
import { filterFields } from './lists';

/** One action in the audit. An erased one keeps only its id, code, status and times. */
export interface AuditRow {
  id: string;
  created_at: string;
  ended_at: string | null;
  code: string;
  session_id: string | null;
  customer_id: string | null;
  status: ActionStatus;
  prompt: string | null;
  proposed_arguments: JsonObject | null;
  arguments: JsonObject | null;
  /** The people whose confirmations count, in order, or `policy` where the action needed none. Null unless it was approved. */
  approved_by: string[] | 'policy' | null;
  /** Whoever acted on it for somebody else. Several have commas between them. */
  operator: string | null;
  attempts: number | null;
  idempotency_key: string | null;
  /** When it had all the confirmations that it needed, and began to execute. */
  approved_at: string | null;
  declined_by: string | null;
  /** Null unless it was amended. */
  amended_by: string[] | null;
  erased: boolean;
  /** `grant` if any of the confirmations was cast by a grant. */
  via: 'grant' | null;
  /** The ids of those grants. */
  grant_ids: string[] | null;
}

export const AUDIT_COLUMNS = [
  'id',
  'created_at',
  'ended_at',
  'code',
  'session_id',
  'customer_id',
  'status',
  'prompt',
  'proposed_arguments',
  'arguments',
  'approved_by',
  'operator',
  'attempts',
  'idempotency_key',
  'approved_at',
  'declined_by',
  'amended_by',
  'erased',
  'via',
  'grant_ids',
] as const satisfies (keyof AuditRow)[];

/** The filters of the list of actions. The default order is `created`. */
export type AuditQuery = ListFilters<ActionStatus>;

export const auditFields = filterFields(ACTION_STATUSES);
