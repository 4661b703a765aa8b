import type { JsonObject } from '../shared/json';

/* A room's transcript. These names and forms are stored, so they never change. */

export interface Actor {
  kind: 'user' | 'schedule' | 'member' | 'room';
  id: string;
}

/** A reference to a file. Parley never fetches it. */
export interface Attachment {
  name: string;
  kind: string;
  mime?: string;
  url?: string;
}

export interface InDiscussion {
  thread_id: string;
  discussion_event_id: string;
}

export interface TurnPayload extends InDiscussion {
  task_id: string;
  member_id: string;
  round: number;
  lead_routing: boolean;
  seen_through_seq: number;
  /** Counts from 1, and rises each time the task is tried again. */
  attempt: number;
}

export type Ending = 'settled' | 'bounded' | 'stopped' | 'superseded';

/** The payload of each kind of event. */
export interface Payloads {
  'message.user': { thread_id: string; text: string; attachments: Attachment[]; metadata?: JsonObject };
  'message.member': InDiscussion & {
    task_id: string;
    member_id: string;
    handle: string;
    round: number;
    text: string;
    truncated?: true;
  };
  'room.assignment': InDiscussion & {
    task_id: string;
    lead_member_id: string;
    member_ids: string[];
    fallback: boolean;
  };
  'turn.started': TurnPayload;
  'turn.settled': TurnPayload & { passed: boolean };
  'turn.failed': TurnPayload & { reason: string };
  'turn.cancelled': TurnPayload & { reason: string };
  'turn.deferred': TurnPayload & { reason: string };
  'room.activity': InDiscussion & { status: Ending; reason: string; waiting_member_ids: string[] };
  /** The fields that changed, with their new values. */
  'room.updated': Record<string, unknown>;
  'room.stop_requested': { by: string | null };
}

export type EventKind = keyof Payloads;

export type RoomEvent<Kind extends EventKind = EventKind> = {
  [K in Kind]: { seq: number; event_id: string; kind: K; actor: Actor; payload: Payloads[K]; created_at: string };
}[Kind];

export type MessageEvent = RoomEvent<'message.user' | 'message.member'>;
