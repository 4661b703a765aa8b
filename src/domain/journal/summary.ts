import type { Action, ActionStatus } from '../actions/resource';
import { object, optional, refine, text, type Shape } from '../shared/shape';
import { auditFields, type AuditQuery } from './audit';

/** How an action's approval ended. `automatic` is one that a policy or a grant gave, with nobody asked. */
export type Decision = 'approved' | 'declined' | 'expired' | 'automatic';

/** The filters of the list of actions. */
export interface SummaryQuery extends Omit<AuditQuery, 'order'> {
  /** Whose days to count by, such as `Europe/Paris`. Default `UTC`. */
  time_zone?: string;
}

/** What became of the actions of a period. */
export interface AuditSummary {
  /** Each day, oldest first, with how many of its actions have each status. Empty if no action matches. */
  days: { date: string; statuses: { status: ActionStatus; count: number }[] }[];
  /** How many of them people approved, declined or let expire, and how many needed nobody. */
  decisions: { approved: number; declined: number; expired: number; automatic: number };
  /** From the proposal to its last confirmation or its decline, for the newest 5,000 that people decided. */
  median_decision_s: number | null;
  /** Set if the period has more actions than were counted, which are its newest. */
  partial?: true;
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const { order: _order, ...filters } = auditFields;

export const summaryQuery: Shape<SummaryQuery> = object({
  ...filters,
  time_zone: optional(
    refine(text({ max: 64 }), (name) => !isTimeZone(name) && 'must be the name of a time zone, as Europe/Paris'),
  ),
});

/** Undefined for an action that still waits, or that ended before anybody could decide. `ms` is how long people took. */
export function decisionOf(action: Action): { decision: Decision; ms?: number } | undefined {
  const { status, timeline, created_at } = action;
  const entry = timeline.find(({ event }) => ['approved', 'executing', 'declined'].includes(event));
  if (!entry) {
    const wasShown = timeline.some(({ event }) => event === 'awaiting_confirmation');
    return status === 'expired' && wasShown ? { decision: 'expired' } : undefined;
  }
  const ms = Math.max(Date.parse(entry.at) - Date.parse(created_at), 0);
  if (entry.event === 'declined') return { decision: 'declined', ms };
  const votes = [entry, ...timeline.filter(({ event }) => event === 'voted')];
  const isAutomatic = votes.every(({ via }) => via === 'policy' || via === 'grant');
  return isAutomatic ? { decision: 'automatic' } : { decision: 'approved', ms };
}
