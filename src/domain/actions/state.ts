import type { Command } from '../shared/commands';
import type { Json, JsonObject } from '../shared/json';
import { timestamp } from '../shared/time';
import type { actionCommands, RespondToAction } from './bodies';
import { NEUTRAL_MESSAGES, type Action, type ActionStatus, type TimelineEntry } from './resource';
import type { ActionReport, ActionSettings, ActionTask, HookCall } from './work';

export const DEFAULT_SETTINGS: ActionSettings = {
  confirmTtlS: 900,
  timeoutS: 30,
  maxAttempts: 3,
  settleS: 30,
  reconcileForS: 86_400,
  authorizes: false,
  reconciles: false,
};

/** A confirm or a decline, however it was worded. */
export interface Response {
  command: Command<string, RespondToAction>;
  decision: 'confirm' | 'decline';
}

/** What the action is waiting for. A status can span several phases. */
export type Phase =
  | { name: 'preparing' }
  | { name: 'waiting' }
  | ({ name: 'authorizing' } & Response)
  | { name: 'attempting' }
  /** `neverBegan` says that the attempt before reached no worker. */
  | { name: 'backing_off'; until: number; neverBegan: boolean }
  /** It asks at `askAt`, and is `asking` until it hears. It gives up after its first ask from `until` on. */
  | { name: 'reconciling'; askAt: number; asking: boolean; asked: number; until: number }
  | { name: 'unknown' }
  | { name: 'resting'; until: number }
  | { name: 'ended' };

export interface ActionState {
  resource: Action;
  phase: Phase;
  createdAt: number;
  settings: ActionSettings;
  binding: Json;
  confirmedBy: string | null;
  confirmation: JsonObject | null;
  /** How often the host has been asked who may respond. */
  authorizations: number;
  /** When the confirm or retry that began the present round of attempts was received. */
  consentAt: number;
  /** The attempts that this round may still make. */
  attemptsLeft: number;
  /** The times of the latest attempt. */
  attempt: { startedAt: number; deadline: number };
  /** The claim workflow that keeps twins away. */
  claim?: string;
  reset?: { at: number; firstTaskAt: number };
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

export function note(state: ActionState, event: TimelineEntry['event'], now: number, by?: string): ActionState {
  const entry = { at: timestamp(now), event, ...(by !== undefined && { by }) };
  return update(state, { timeline: [...state.resource.timeline, entry] });
}

/** What comes with a status. */
export interface Particulars {
  message?: string;
  data?: Json;
  by?: string;
}

export function enter(
  state: ActionState,
  status: ActionStatus,
  phase: Phase,
  now: number,
  said: Particulars = {},
): ActionState {
  const noted = status === state.resource.status ? state : note(state, status, now, said.by);
  const message = said.message?.trim() ? said.message : NEUTRAL_MESSAGES[status];
  return { ...update(noted, { status, message, data: said.data ?? null }), phase };
}

export function end(state: ActionState, status: ActionStatus, now: number, said?: Particulars): ActionState {
  return enter(state, status, { name: 'ended' }, now, said);
}

export function hookCall({ resource, binding, confirmedBy, confirmation }: ActionState): HookCall {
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
    attempt: resource.attempts,
  };
}
