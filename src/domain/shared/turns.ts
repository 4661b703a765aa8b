import { fingerprint } from '../rooms/ids';
import type { Announcement, Step } from './flow';
import type { JsonObject } from './json';
import { flag, identifier, jsonObject, object, optional, type Infer } from './shape';
import { KIB } from './text';

/*
 * A turn that ends while its question or action waits is listed in that resource's `suspended`. When the resource has
 * its outcome, the turn gets `turn.ready` and leaves the list. A turn that must run the action itself gets the event at
 * the approval, and then again only if no runner reports: its process may have died.
 */

export const TURN_READY = 'turn.ready';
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
  /** It has been told of the approval. */
  woken?: true;
}

export interface OfTurn {
  /** The turn that made it, if one did. */
  turn_id?: string;
  /** The turns that have yet to get `turn.ready`. A person never sees it. */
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

/** In a create body. With `suspend`, the turn is suspended if a person must be asked. */
export const turnFields = { turn_id: optional(identifier), suspend: optional(flag) };

export function whyNoTurn({ turn_id, suspend }: { turn_id?: string; suspend?: boolean }): string | false {
  return suspend === true && turn_id === undefined && 'needs turn_id with suspend, to say which turn is ready';
}

export const suspendBody = object({ turn_id: identifier, metadata: optional(jsonObject(32 * KIB)) });

/** Has a turn told when a question or an action that it did not create suspended is ready. */
export type SuspendTurn = Infer<typeof suspendBody>;

export function withSuspended<State extends { resource: Awaited }>(state: State, turn: SuspendTurn): State {
  const others = (state.resource.suspended ?? []).filter(({ turn_id }) => turn_id !== turn.turn_id);
  return { ...state, resource: { ...state.resource, suspended: [...others, turn].slice(-MAX_SUSPENDED) } };
}

export function readyEvents(resource: Awaited, turns = resource.suspended ?? []): Required<Announcement>[] {
  const { id, session_id, customer = null, status, timeline = [] } = resource;
  return turns.map(({ turn_id, metadata = resource.metadata }) => ({
    type: TURN_READY,
    key: fingerprint(turn_id, status, timeline.length),
    data: { session_id, turn_id, customer, metadata, id } satisfies TurnReady,
  }));
}

/** Adds `turn.ready` to a step. `reported` is an outcome that the turn's own runner brought. */
export function wakeTurns<State extends { resource: Awaited }>(
  step: Step<State>,
  moment: 'approved' | 'outcome' | 'reported' | undefined,
): Step<State> {
  const { state, events = [] } = step;
  const { suspended = [] } = state.resource;
  if (moment === undefined || suspended.length === 0) return step;
  const due = suspended.filter(({ woken }) => !woken || moment === 'outcome');
  const left = moment === 'approved' ? suspended.map((turn) => ({ ...turn, woken: true })) : [];
  return {
    ...step,
    state: { ...state, resource: { ...state.resource, suspended: left } },
    events: [...events, ...readyEvents(state.resource, due)],
  };
}
