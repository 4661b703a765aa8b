import { ACTION_STATUSES } from '../actions/resource';
import { CLARIFICATION_STATUSES } from '../clarifications/resource';
import { ROOM_STATUSES } from '../rooms/room';
import { ERASED, type ParleyEvent } from '../shared/events';
import { identifier, integer, optional, refine, text, type ObjectOf } from '../shared/shape';
import { STREAM_STATUSES } from '../streams/state';
import { SUBAGENT_STATUSES } from '../subagents/resource';
import { commaSeparated } from './lists';

const NAMES_BY_FAMILY = {
  clarification: [...CLARIFICATION_STATUSES, 'reminder', 'undelivered'],
  action: [...ACTION_STATUSES, 'stage_opened', 'voted', 'amended', 'escalated', 'reminder', 'paused', 'resumed'],
  room: [...ROOM_STATUSES, 'event'],
  stream: STREAM_STATUSES,
  subagent: SUBAGENT_STATUSES,
  channel: ['message'],
  turn: ['ready'],
};

/** Every type of event that the feed can hold. */
export const EVENT_TYPES = Object.entries(NAMES_BY_FAMILY).flatMap(([family, names]) =>
  names.map((name) => `${family}.${name}`),
);

/** The event that webhooks get, with its place in the feed. */
export interface FeedEvent<Data = object> extends ParleyEvent<Data> {
  /** Pass it as `after` to read on from here. */
  cursor: string;
}

/** One page of the feed. */
export interface FeedPage {
  /** Oldest first. */
  items: FeedEvent[];
  /** Always set, also when there are no items. */
  next_cursor: string;
}

export const CURSOR = /^\d{1,15}(\.\d{1,15})?(~\d{1,15}(~[\da-f]{4})+)?$/;

/** A pattern that no event can match is refused, since its reader would wait for ever with no word of why. */
export function faultInTypes(patterns: string[]): string | false {
  const unknown = patterns.find((pattern) => !EVENT_TYPES.some((type) => matchesType([pattern], type)));
  if (unknown === undefined) return false;
  const families = [...new Set(EVENT_TYPES.map((type) => `${type.split('.')[0]}.*`))];
  const sameFamily = EVENT_TYPES.filter((type) => type.startsWith(`${unknown.split('.')[0]}.`));
  const suggested = sameFamily.length > 0 ? sameFamily : families;
  return `has ${JSON.stringify(unknown)}, which matches no event. Give types, or prefixes that end in *, such as ${suggested.join(', ')}`;
}

export const feedFields = {
  session_id: optional(identifier),
  /** An exact type or a prefix that ends in `*`, or several of those with commas. */
  type: optional(
    refine(text({ max: 500 }), (value) => faultInTypes(commaSeparated(value).filter((type) => type !== ERASED))),
  ),
  /** A cursor, or `now` for the end. Default: the beginning. */
  after: optional(
    refine(
      text({ max: 2000 }),
      (value) => value !== 'now' && !CURSOR.test(value) && 'must be a cursor from this feed, or now',
    ),
  ),
  /** Default 100. */
  limit: optional(integer(1, 1000)),
};

/** Which events to read, and from where. */
export type FeedQuery = ObjectOf<typeof feedFields>;

export function matchesType(patterns: readonly string[], type: string): boolean {
  return patterns.some((pattern) => (pattern.endsWith('*') ? type.startsWith(pattern.slice(0, -1)) : pattern === type));
}
