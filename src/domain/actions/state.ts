import type { StageRule } from '../approvals/policy';
import type { Command } from '../shared/commands';
import type { Refusal } from '../shared/errors';
import type { Json, JsonObject } from '../shared/json';
import { cutToBytes } from '../shared/text';
import { timestamp } from '../shared/time';
import type { actionCommands, AmendAction, BeginAction, CallerTerms, DeclineAction } from './bodies';
import type { Account } from './limits';
import type { Hold } from './pauses';
import { NEUTRAL_MESSAGES, type Action, type ActionStatus, type TimelineEntry } from './resource';
import type {
  ActionReport,
  ActionSettings,
  ActionTask,
  CountedVote,
  HookCall,
  PersonCheck,
  PromisedPolicy,
} from './work';

export const DEFAULT_SETTINGS: ActionSettings = {
  confirmTtlS: 900,
  timeoutS: 30,
  maxAttempts: 3,
  settleS: 30,
  reconcileForS: 86_400,
  authorizes: false,
  reconciles: false,
};

/** A confirm or a decline. Only the rules set `grant_id`, which no signal may have. */
export type VoteBody = DeclineAction & { remember_s?: number; grant_id?: string };

/** What a person asks for while the action awaits confirmation. A typed reply has been read by now. */
export type Request =
  | { decision: 'confirm' | 'decline'; command: Command<string, VoteBody> }
  | { decision: 'amend'; command: Command<string, AmendAction> };

/**
 * What the action is waiting for. A status can span several phases.
 *
 * - `preparing`: a worker is to run the preview and ask for the policy.
 * - `waiting`: people are to decide. With a policy, this covers every stage.
 * - `authorizing`: the host is asked about one person's request. Later commands keep their place in the queue.
 * - `held`: it is approved, and a pause keeps its next attempt from beginning.
 * - `approved`: its caller executes it, and a runner is to begin by `until`.
 * - `leased`: a runner has begun, and is to renew or report by `until`.
 * - `attempting`: `execute` is running.
 * - `backing_off`: an attempt had no effect, and the next one begins at `until`.
 * - `reconciling`: an attempt may have had its effect, and the host is asked whether it did.
 *   Its status is `submitted` once the host has said that the attempt is pending.
 * - `submitted`: the attempt is pending and there is no `reconcile`, so a `resolve` or a report is to come by `until`.
 * - `following`: the attempt is a workflow of the host's, whose end is awaited.
 * - `unknown`: the host could not say, so an operator must.
 * - `resting`: nothing was applied, and an operator may retry until `until`.
 */
export type Phase =
  | { name: 'preparing' }
  | { name: 'waiting' }
  /** `check` is absent if the request was taken under the rules of 0.1.0. */
  | ({ name: 'authorizing'; check?: PersonCheck } & Request)
  | { name: 'held'; by: Hold; until: number }
  | { name: 'approved'; until: number }
  | { name: 'leased'; until: number }
  | { name: 'attempting' }
  /** `neverBegan` says that the attempt before reached no worker. */
  | { name: 'backing_off'; until: number; neverBegan: boolean }
  /** `reconcile` is next called at `askAt`, and `asking` is true during the call. The first call from `until` on is the last. */
  | { name: 'reconciling'; askAt: number; asking: boolean; asked: number; until: number }
  | { name: 'submitted'; until: number }
  | { name: 'following' }
  | { name: 'unknown' }
  | { name: 'resting'; until: number }
  | { name: 'ended' };

export interface ActionState {
  /** The proposer's turn, until it is clear that its call gets no final outcome. It is then suspended. */
  suspends?: string;
  resource: Action;
  phase: Phase;
  createdAt: number;
  settings: ActionSettings;
  binding: Json;
  confirmedBy: string | null;
  confirmation: JsonObject | null;
  /** How many times the host has been asked who may respond. */
  authorizations: number;
  /** When the confirm or retry that began the present round of attempts was received. */
  consentAt: number;
  /** The attempts that this round may still make. */
  attemptsLeft: number;
  /** The times of the latest attempt. */
  attempt: { startedAt: number; deadline: number };
  /** The claim workflow that keeps twins away. */
  claim?: string;
  /** The claims that keep the twins of its amended arguments away. */
  amendedClaims?: string[];
  reset?: { at: number; firstTaskAt: number; workflowDecides?: boolean };
  promised?: PromisedPolicy;
  /** The limits that the API knew of. */
  limits?: string[];
  account?: Account;
  /** The rules of the stages in `resource.approval`. */
  policy?: StageRule[];
  /** The votes that count so far. */
  approvals?: CountedVote[];
  /** True if the present worker has an `authorizeConfirmation`, or does not know the action and so cannot tell. */
  workerMayAuthorize?: boolean;
  /** The host's latest refusal of a request, for the repeats that were sent while it was being asked. */
  lastRefusal?: { commandId: string; at: number; standing: string; refusal: Refusal };
  /** When an attempt first came to a worker that lacks the action, if the latest one did. */
  handedBackSince?: number;
  /** Present if its caller executes it. */
  caller?: CallerTerms;
  /** The runner that came with the proposal. */
  proposer?: BeginAction;
  /** Every runner that has begun it. */
  runners?: string[];
  /** What a worker's latest look for a pause found. */
  pause?: Hold;
  /** How many times it has been held. */
  holds?: number;
  /** The latest opening of a stage at which grants were tried. */
  grantsTriedAt?: string;
  /** Grants that a worker had found, and that had ended by the time their votes were to be cast. */
  endedGrants?: string[];
  /** A provider's refusal that came while the attempt was still running. */
  earlyRefusal?: { ref: string; notes: StatusNotes };
}

export interface ActionTypes {
  state: ActionState;
  resource: Action;
  commands: typeof actionCommands;
  task: ActionTask;
  report: ActionReport;
}

export function update(state: ActionState, changes: Partial<Action>): ActionState {
  return { ...state, resource: { ...state.resource, ...changes } };
}

/** What a timeline entry says besides its time and event. */
export type Details = Omit<TimelineEntry, 'at' | 'event'>;

/** Past this, denials are left out of the timeline, so that a flood of them cannot outgrow a payload. */
export const LONG_TIMELINE = 500;
/** For the same reason, only the first entries keep long texts. */
const TEXT_BYTES = { long: 8000, short: 300, longEntries: 30 };

function storedDetails({ resource }: ActionState, details: Details): Details {
  const maxBytes = resource.timeline.length < TEXT_BYTES.longEntries ? TEXT_BYTES.long : TEXT_BYTES.short;
  const entries = Object.entries(details).flatMap(([key, value]) => {
    if (value === undefined) return [];
    const isFreeText = typeof value === 'string' && !['by', 'operator', 'channel'].includes(key);
    if (!isFreeText) return [[key, value]];
    return value.trim() === '' ? [] : [[key, cutToBytes(value.trim(), maxBytes)]];
  });
  return Object.fromEntries(entries) as Details;
}

export function addToTimeline(
  state: ActionState,
  event: TimelineEntry['event'],
  now: number,
  details: Details = {},
): ActionState {
  const entry = { at: timestamp(now), event, ...storedDetails(state, details) };
  return update(state, { timeline: [...state.resource.timeline, entry] });
}

/** What is recorded with a change of status. */
export interface StatusNotes {
  message?: string;
  data?: Json;
  details?: Details;
}

export function enter(
  state: ActionState,
  status: ActionStatus,
  phase: Phase,
  now: number,
  notes: StatusNotes = {},
): ActionState {
  const noted = status === state.resource.status ? state : addToTimeline(state, status, now, notes.details);
  const message = notes.message?.trim() ? notes.message : NEUTRAL_MESSAGES[status];
  const retry_until = phase.name === 'resting' ? timestamp(phase.until) : null;
  const lease = state.caller && { lease_expires_at: phase.name === 'leased' ? timestamp(phase.until) : null };
  const freed = state.resource.paused && phase.name !== 'held' && { paused: false };
  return { ...update(noted, { status, message, data: notes.data ?? null, retry_until, ...lease, ...freed }), phase };
}

export function end(state: ActionState, status: ActionStatus, now: number, notes?: StatusNotes): ActionState {
  return enter(state, status, { name: 'ended' }, now, notes);
}

export function hookCall({ resource, binding, confirmedBy, confirmation, approvals = [] }: ActionState): HookCall {
  return {
    code: resource.code,
    arguments: resource.arguments,
    actionId: resource.id,
    idempotencyKey: resource.idempotency_key,
    sessionId: resource.session_id,
    customer: resource.customer,
    metadata: resource.metadata,
    binding,
    confirmedBy,
    confirmation,
    approvals,
    attempt: resource.attempts,
    ...(resource.executor && { caller: {} }),
  };
}
