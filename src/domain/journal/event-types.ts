import { ACTION_STATUSES } from '../actions/resource';
import { CLARIFICATION_STATUSES } from '../clarifications/resource';
import { ROOM_STATUSES } from '../rooms/room';
import { STREAM_STATUSES } from '../streams/state';
import { SUBAGENT_STATUSES } from '../subagents/resource';

const NAMES_BY_FAMILY = {
  clarification: [...CLARIFICATION_STATUSES, 'reminder', 'undelivered'],
  action: [...ACTION_STATUSES, 'stage_opened', 'voted', 'amended', 'escalated', 'reminder'],
  room: [...ROOM_STATUSES, 'event'],
  stream: STREAM_STATUSES,
  subagent: SUBAGENT_STATUSES,
  channel: ['message'],
};

/** Every type of event that the feed can hold. */
export const EVENT_TYPES = Object.entries(NAMES_BY_FAMILY).flatMap(([family, names]) =>
  names.map((name) => `${family}.${name}`),
);
