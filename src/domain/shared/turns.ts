import { fingerprint } from '../rooms/ids';
import type { Command } from './commands';
import type { Announcement, Step } from './flow';
import type { JsonObject } from './json';
import { flag, identifier, jsonObject, object, optional, type Infer } from './shape';
import { KIB } from './text';

/*
 * A turn that ends before its question or action does is listed in that resource's `suspended`. It gets `turn.ready`
 * whenever there is a status that it must act on and has not been told: an outcome, even one that may yet change, or the
 * approval of a tool that it must run. It leaves the list with the final outcome.
 */

const TURN_READY = 'turn.ready';
/** Each has its metadata in the resource. The oldest have long been overtaken by the conversation. */
const MAX_SUSPENDED = 10;

/** The `data` of `turn.ready`. */
export interface TurnReady {
  session_id: string;
  turn_id: string;
  customer: { id: string; type?: string } | null;
  metadata: JsonObject | null;
  /** The question or the action. */
  id: string;
}

export interface SuspendedTurn {
  turn_id: string;
  /** Present for a turn that joined another's resource. */
  metadata?: JsonObject;
  /** The last status that it has been given, by an event or by its own call. */
  told?: string;
}

export interface OfTurn {
  /** The turn that made it, if one did. */
  turn_id?: string;
  /** The turns that `turn.ready` will tell of the outcome. A person never sees it. */
  suspended?: SuspendedTurn[];
}

type Awaited = OfTurn & {
  id: string;
  status: string;
  session_id: string;
  customer?: TurnReady['customer'];
  metadata: JsonObject | null;
  timeline?: unknown[];
};

/** In a create body. With `suspend`, the turn gets `turn.ready` for whatever the reply does not say. */
export const turnFields = { turn_id: optional(identifier), suspend: optional(flag) };

export function whyNoTurn({ turn_id, suspend }: { turn_id?: string; suspend?: boolean }): string | false {
  return suspend === true && turn_id === undefined && 'needs turn_id with suspend, to say which turn is ready';
}

export const suspendBody = object({
  turn_id: identifier,
  metadata: optional(jsonObject(32 * KIB)),
  told: optional(identifier),
});

/** Has a turn told when a question or an action that it did not create suspended is ready. */
export type SuspendTurn = Infer<typeof suspendBody>;

export function withSuspended<State extends { resource: Awaited }>(state: State, turn: SuspendTurn): State {
  const others = (state.resource.suspended ?? []).filter(({ turn_id }) => turn_id !== turn.turn_id);
  return { ...state, resource: { ...state.resource, suspended: [...others, turn].slice(-MAX_SUSPENDED) } };
}

/** For an erasure, which must not make the application run a turn again with what is being erased. */
export function withoutTurns<State extends { resource: Awaited }>(state: State): State {
  return state.resource.suspended ? { ...state, resource: { ...state.resource, suspended: [] } } : state;
}

/**
 * For a workflow that was ended before a worker saw these commands. Their turns, and those that it had `recorded`, were
 * promised `turn.ready` all the same.
 */
export function withStoredTurns<R>(resource: R, recorded: R, commands: Command[]): R {
  const { suspended } = recorded as R & Awaited;
  let state = { resource: { ...resource, ...(suspended && { suspended }) } as R & Awaited };
  for (const { name, body } of commands) {
    if (name === 'suspend') state = withSuspended(state, body as SuspendTurn);
    if (name === 'forget_turns') state = withoutTurns(state);
  }
  return state.resource;
}

/** One event for each of `turns` that has not been told the present status. */
export function readyEvents(resource: Awaited, turns = resource.suspended ?? []): Required<Announcement>[] {
  const { id, session_id, customer = null, status, timeline = [] } = resource;
  return turns
    .filter(({ told }) => told !== status)
    .map(({ turn_id, metadata = turn_id === resource.turn_id ? resource.metadata : null }) => ({
      type: TURN_READY,
      key: fingerprint(turn_id, status, timeline.length),
      data: { session_id, turn_id, customer, metadata, id } satisfies TurnReady,
    }));
}

/** Tells the turns of the step's status. One that was told to run the tool needs no event for what its runner reports. */
export function wakeTurns<State extends { resource: Awaited }>(
  step: Step<State>,
  { isFinal, isReported = false }: { isFinal: boolean; isReported?: boolean },
): Step<State> {
  const { state, events = [] } = step;
  const { suspended = [], status } = state.resource;
  if (suspended.every(({ told }) => told === status && !isFinal)) return step;
  const due = suspended.filter(({ told }) => !isReported || told !== 'approved');
  const left = isFinal ? [] : suspended.map((turn) => ({ ...turn, told: status }));
  return {
    ...step,
    state: { ...state, resource: { ...state.resource, suspended: left } },
    events: [...events, ...readyEvents(state.resource, due)],
  };
}
