import type { WireStages } from '../approvals/policy';
import { votersIn, type Approval } from '../approvals/stages';
import type { CardNotification } from '../connectors/resources';
import type { Resource } from '../shared/flow';
import type { Json, JsonObject } from '../shared/json';
import type { OfTurn } from '../shared/turns';

export const ACTION_STATUSES = [
  'preparing',
  'awaiting_confirmation',
  'approved',
  'executing',
  'submitted',
  'reconciling',
  'unknown_outcome',
  'retryable_failed',
  'succeeded',
  'errored',
  'refused',
  'failed',
  'declined',
  'cancelled',
  'expired',
] as const;

/** Where an action stands. */
export type ActionStatus = (typeof ACTION_STATUSES)[number];

/** The person for whom an action is proposed. */
export interface Customer {
  id: string;
  type?: string;
}

/**
 * What a timeline tells of besides the statuses. `denied` is an attempt by somebody who may not decide, and `unchecked`
 * one that did not count because the check of who may decide failed.
 */
type TimelineEvent = 'denied' | 'unchecked' | 'voted' | 'amended' | 'escalated';
/** What brought a status about, where the status alone does not say. */
type StatusTrigger = 'policy' | 'retry' | 'resolve' | 'cancel' | 'timeout' | 'grant';

/** One thing that happened to an action. */
export interface TimelineEntry {
  at: string;
  event: ActionStatus | TimelineEvent;
  by?: string;
  /** Who acted for the person in `by`. */
  operator?: string;
  /** Where they did it. */
  channel?: string;
  via?: StatusTrigger;
  /** The grant that cast this vote. */
  grant_id?: string;
  stage?: number;
  revision?: number;
  /** The start of a typed reply. */
  text?: string;
  /** Why it was declined, amended or cancelled. */
  reason?: string;
  /** The prompt that an amendment replaced. Of a long one, its start and what changed. */
  previous_prompt?: string;
  /** What came with a `resolve`. Only `service` is shown it. */
  note?: string;
  /** Why an outcome is unknown, or a preview failed. Only `service` is shown it. */
  cause?: string;
}

/** The twin that took effect, within `repeatWindowS`, before an action was proposed or amended. */
export interface Repeat {
  /** Null for a reader who may not learn of another customer's action. */
  id: string | null;
  at: string;
  /** Present if the action's `dedupeKey` made another customer's action its twin. */
  other_customer?: true;
}

/** How far an action went over one limit, when it was proposed or last amended. */
export interface Overage {
  name: string;
  max: number;
  /** By how much the budget, with this action, exceeds `max`. Null if the database was away, so that nobody could tell. */
  excess: number | null;
}

/** A command that Temporal has stored and no worker has judged yet. */
export interface StoredCommand {
  command: string;
  by: string | null;
  at: string;
}

/** A proposed write, with its approvals and its outcome. */
export interface Action extends Resource<ActionStatus>, OfTurn {
  session_id: string;
  code: string;
  arguments: JsonObject;
  /** The arguments before any amendment. */
  proposed_arguments: JsonObject;
  customer: Customer;
  metadata: JsonObject | null;
  /** What the customer confirms. Null until the preview has run. */
  prompt: string | null;
  expires_at: string | null;
  /** While it is `retryable_failed`: when it fails for good unless it is retried. */
  retry_until: string | null;
  /** For the customer. Present with every outcome. */
  message: string | null;
  data: Json;
  /** What the host dedupes or fences on. */
  idempotency_key: string;
  attempts: number;
  /** What the host calls the latest attempt, once it has said that it is pending. For a workflow, its id. */
  ref?: string | null;
  timeline: TimelineEntry[];
  /** Null for an action with no `approval` policy. */
  approval: Approval | null;
  /** Set if the same was done a short while ago. Such an action is never approved by policy. */
  repeats?: Repeat | null;
  /** Present if it counts against a limit. */
  limited?: boolean;
  /** The names of the limits that it is over. */
  over_limit?: string[];
  /** One for each of those. They tell of other customers' actions, so only `service` and its staff are shown them. */
  overages?: Overage[];
  /** Present if its caller executes it. So are the next three. */
  executor?: 'caller';
  /** The `approval` that it was proposed with, which `guards` may have replaced. */
  proposed_approval?: WireStages | null;
  /** Present if it was proposed with `remember`, which `guards` may have replaced. */
  proposed_remember?: true;
  /** The `covered_by` that it was proposed with, if any. */
  proposed_covered_by?: string[];
  /** The latest runner that began it. */
  runner?: string | null;
  /** While it is `executing`: when its outcome becomes unknown, unless the runner renews or reports. */
  lease_expires_at?: string | null;
  /** Present if the host's `authorizeConfirmation` has a say in who may decide. */
  custom_authorization?: true;
  /** True while it is `approved` and a pause holds it. It goes on by itself, unless `expires_at` comes first. */
  paused?: boolean;
  /** Present if a confirm may have `remember_s`. */
  can_remember?: true;
  /** Absent when there are none. */
  processing?: StoredCommand[];
  /** What became of each card. Only in a read by a program, where a connector is configured. */
  notifications?: CardNotification[];
}

/** What the customer is told when the host has said nothing. None of it gives away a cause. */
export const NEUTRAL_MESSAGES: Record<ActionStatus, string | null> = {
  preparing: null,
  awaiting_confirmation: null,
  approved: null,
  executing: null,
  submitted: 'This is under way, and has not finished yet. Please do not request it again.',
  reconciling: 'We are checking whether this went through. Please do not request it again.',
  unknown_outcome: 'We could not confirm whether this went through. Please do not request it again until we have.',
  retryable_failed: 'This did not go through, and nothing was changed. It can be tried again.',
  succeeded: 'This has been done.',
  errored: 'This was tried and gave an error. Some of it may have been done.',
  refused: 'This cannot be done.',
  failed: 'This could not be done, and nothing was changed.',
  declined: 'This was declined, and nothing was changed.',
  cancelled: 'This was cancelled, and nothing was changed.',
  expired: 'This was not confirmed in time, and nothing was changed.',
};

export const NOT_BEGUN_MESSAGE = 'This was approved but not started in time, and nothing was changed.';
export const GIVEN_UP_MESSAGE = 'This did not go through and will not be tried again. Nothing was changed.';

export function isApprovedByPolicy({ approval }: Action): boolean {
  return approval?.stages.length === 0;
}

/** The people whose confirmations count, in order. */
export function approversOf({ approval, timeline }: Action): string[] {
  if (approval) return votersIn(approval.stages);
  const follows = (status: ActionStatus): boolean => status === 'approved' || isInDoubt({ status });
  const confirmed = timeline.find(
    ({ event, by, via }) => follows(event as ActionStatus) && by && (via ?? 'grant') === 'grant',
  );
  return confirmed?.by === undefined ? [] : [confirmed.by];
}

export function isUnconfirmed({ status }: Pick<Action, 'status'>): boolean {
  return status === 'preparing' || status === 'awaiting_confirmation';
}

/** True while nothing is under way, so that a cancel still stops the action. */
export function isUnbegun(action: Pick<Action, 'status'>): boolean {
  return isUnconfirmed(action) || action.status === 'approved';
}

/** True once the action is known to have been carried out, if only as far as an error. */
export function tookEffect({ status }: Pick<Action, 'status'>): boolean {
  return status === 'succeeded' || status === 'errored';
}

/** True where the effect may or may not have happened. */
export function isInDoubt({ status }: Pick<Action, 'status'>): boolean {
  return ['executing', 'submitted', 'reconciling', 'unknown_outcome'].includes(status);
}

/** True once there is something to tell the customer: the action has ended, is submitted, or needs an operator. */
export function hasOutcome(action: Pick<Action, 'status'>): boolean {
  return !isUnbegun(action) && action.status !== 'executing' && action.status !== 'reconciling';
}

/** True if the host has said that the latest attempt is pending, whatever has become of the action since. */
export function wasPending({ timeline }: Action): boolean {
  return timeline.findLast(({ event }) => event === 'executing' || event === 'submitted')?.event === 'submitted';
}

/** True for an outcome that may yet change. */
export function isProvisional({ status }: { status: string }): boolean {
  return status === 'submitted' || status === 'unknown_outcome' || status === 'retryable_failed';
}

/** Since when Temporal has, or may have, a runner's report that no worker has judged. An open workflow task hides one. */
export function reportedAt({ current, taskBegunAt }: { current: Action; taskBegunAt?: number }): number | undefined {
  const report = current.processing?.find(({ command }) => command === 'report');
  if (report) return Date.parse(report.at);
  return current.executor && current.status === 'executing' ? taskBegunAt : undefined;
}

/** A wait ends at an outcome, or when it is the caller's turn to run the action. */
export function endsWait(action: Pick<Action, 'status' | 'paused'>): boolean {
  return hasOutcome(action) || (action.status === 'approved' && !action.paused);
}

/** True once it is for its caller to run the action. */
export function awaitsCaller({ status, executor, paused }: Action): boolean {
  return status === 'approved' && executor !== undefined && !paused;
}

/** How an action reads once an operator has cancelled or terminated its workflow. */
export function interrupted(action: Action): Action {
  if (action.status === 'retryable_failed')
    return { ...action, status: 'failed', message: GIVEN_UP_MESSAGE, retry_until: null };
  if (hasOutcome(action) && action.status !== 'submitted') return action;
  const status = isUnbegun(action) ? 'cancelled' : 'unknown_outcome';
  const ended = { ...(action.executor && { lease_expires_at: null }), ...(action.paused && { paused: false }) };
  return { ...action, status, message: NEUTRAL_MESSAGES[status], ...ended };
}

export interface Viewer {
  /** A person always sees what they wrote themselves. */
  subject?: string;
  /** True for those who see what other people wrote: the action's approvers, other than its customer. */
  staff: boolean;
}

/** An action as anyone but the host's own service may see it: without notes, causes and others' totals. */
export function withoutNotes({ overages, ...action }: Action, { subject, staff }: Viewer): Action {
  const shown = ({ note: _note, cause: _cause, ...entry }: TimelineEntry): TimelineEntry => {
    if (staff || (entry.by !== undefined && entry.by === subject)) return entry;
    const { text: _text, reason: _reason, ...facts } = entry;
    return facts;
  };
  const repeats = action.repeats?.other_customer && { id: null, at: action.repeats.at };
  return {
    ...action,
    timeline: action.timeline.map(shown),
    ...(repeats && { repeats }),
    ...(staff && overages && { overages }),
  };
}
