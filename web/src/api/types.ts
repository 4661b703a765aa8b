export type { Action, ActionStatus } from '../../../src/domain/actions/resource';
export type { Clarification, Delivery, Question } from '../../../src/domain/clarifications/resource';
export type { Attachment, MessageEvent, RoomEvent } from '../../../src/domain/rooms/log';
export type { Member } from '../../../src/domain/rooms/settings';
export type { Room } from '../../../src/domain/rooms/view';
export type { Summary } from '../../../src/domain/shared/flow';

/** `GET /v1/me`. */
export interface Me {
  role: 'service' | 'agent' | 'person';
  subject: string | null;
  room_ids: string[] | null;
  workflows_url: string | null;
}
