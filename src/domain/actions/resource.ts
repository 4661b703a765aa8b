import type { Resource } from '../shared/flow';
import type { Json, JsonObject } from '../shared/json';

export const ACTION_STATUSES = [
  'preparing',
  'awaiting_confirmation',
  'executing',
  'reconciling',
  'unknown_outcome',
  'retryable_failed',
  'succeeded',
  'refused',
  'failed',
  'declined',
  'cancelled',
  'expired',
] as const;
export type ActionStatus = (typeof ACTION_STATUSES)[number];

export interface Customer {
  id: string;
  type?: string;
}

export interface TimelineEntry {
  at: string;
  /** A status reached, or someone `denied` the right to confirm or decline. */
  event: ActionStatus | 'denied';
  by?: string;
}

export interface Action extends Resource<ActionStatus> {
  session_id: string;
  code: string;
  arguments: JsonObject;
  customer: Customer;
  metadata: JsonObject | null;
  /** What the customer confirms. Null until the preview has run. */
  prompt: string | null;
  expires_at: string | null;
  /** For the customer. Present with every outcome. */
  message: string | null;
  data: Json;
  /** What the host dedupes or fences on. */
  idempotency_key: string;
  attempts: number;
  timeline: TimelineEntry[];
}

/** What the customer is told when the host has said nothing. None of it gives away a cause. */
export const NEUTRAL_MESSAGES: Record<ActionStatus, string | null> = {
  preparing: null,
  awaiting_confirmation: null,
  executing: null,
  reconciling: 'We are checking whether this went through. Please do not request it again.',
  unknown_outcome: 'We could not confirm whether this went through. Please do not request it again until we have.',
  retryable_failed: 'This did not go through, and nothing was changed. It can be tried again.',
  succeeded: 'This has been done.',
  refused: 'This cannot be done.',
  failed: 'This could not be done, and nothing was changed.',
  declined: 'This was declined, and nothing was changed.',
  cancelled: 'This was cancelled, and nothing was changed.',
  expired: 'This was not confirmed in time, and nothing was changed.',
};

export function isUnconfirmed({ status }: Pick<Action, 'status'>): boolean {
  return status === 'preparing' || status === 'awaiting_confirmation';
}

/** True where the effect may or may not have happened. */
export function isInDoubt({ status }: Pick<Action, 'status'>): boolean {
  return status === 'executing' || status === 'reconciling' || status === 'unknown_outcome';
}

/** False while Parley or the customer will move it on without an operator. */
export function hasOutcome(action: Pick<Action, 'status'>): boolean {
  return !isUnconfirmed(action) && action.status !== 'executing' && action.status !== 'reconciling';
}

/** How an action reads once an operator has cancelled or terminated its workflow. */
export function interrupted(action: Action): Action {
  if (hasOutcome(action)) return action;
  const status = isUnconfirmed(action) ? 'cancelled' : 'unknown_outcome';
  return { ...action, status, message: NEUTRAL_MESSAGES[status] };
}
