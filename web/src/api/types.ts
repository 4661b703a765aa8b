import type { Action } from '../../../src/domain/actions/resource';
import type { Clarification } from '../../../src/domain/clarifications/resource';
import type { Summary } from '../../../src/domain/shared/flow';
import type { Stream } from '../../../src/domain/streams/state';
import type { Subagent } from '../../../src/domain/subagents/resource';

export type { ActionStatus, StoredCommand, TimelineEntry } from '../../../src/domain/actions/resource';
export type { Approval, ApprovalStage } from '../../../src/domain/approvals/stages';
export type { Delivery, Question } from '../../../src/domain/clarifications/resource';
export type { CardNotification, ChannelState } from '../../../src/domain/connectors/resources';
export type { Erasure } from '../../../src/domain/journal/erasure';
export type { Attachment, MessageEvent, RoomDraft, RoomEvent } from '../../../src/domain/rooms/log';
export type { Member } from '../../../src/domain/rooms/settings';
export type { Room } from '../../../src/domain/rooms/view';
export type { Resource } from '../../../src/domain/shared/flow';
export type { Json, JsonObject } from '../../../src/domain/shared/json';
export type { Action, Clarification, Stream, Subagent };

/** The resources that have a page of their own, by the name of their collection in the API. */
export interface Resources {
  actions: Action;
  clarifications: Clarification;
  subagents: Subagent;
  streams: Stream;
}

export type Collection = keyof Resources;

/** One item of a list. */
export interface Row extends Summary {
  collection: Collection | 'rooms';
  /** Only for an action. */
  code?: string;
  expires_at?: string | null;
  ended_at?: string | null;
  /** Lists give whole resources only where there is a journal. */
  resource?: Resources[Collection];
}

/** `GET /v1/me`. */
export interface Me {
  role: 'service' | 'agent' | 'person';
  subject: string | null;
  /** The `user:` and `group:` names that a person answers to. */
  names?: string[] | null;
  room_ids: string[] | null;
  workflows_url: string | null;
}
