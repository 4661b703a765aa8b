import {
  flag,
  identifier,
  integer,
  jsonObject,
  list,
  object,
  oneOf,
  optional,
  refine,
  seconds,
  text,
  type Infer,
} from '../shared/shape';
import { fold, KIB } from '../shared/text';
import { DAY_S } from '../shared/time';
import { EVERYONE } from './mentions';

export const MAX_TEXT_BYTES = 64 * KIB;

const handle = refine(text({ max: 64 }), (value) => {
  if (EVERYONE.includes(fold(value))) return 'is reserved, since it mentions every member';
  return /[\s\p{Cc}\p{Cs}@`]/u.test(fold(value)) && 'must not hold white space, control characters, @ or backticks';
});

const member = object({
  handle,
  agent: identifier,
  id: optional(identifier),
  display_name: optional(text({ max: 200, blank: true })),
  role: optional(text({ maxBytes: 2 * KIB, blank: true })),
});

const members = refine(list(member, { min: 2, max: 12 }), (all) => {
  const repeats = (names: string[]): boolean => new Set(names).size < names.length;
  if (repeats(all.map(({ handle }) => fold(handle)))) return 'must have handles that differ by more than case or width';
  return repeats(all.map(({ id, handle }) => id ?? handle)) && 'must have different ids';
});

const name = text({ max: 200 });
const audience = optional(oneOf('everyone', 'lead'));

const options = {
  routing: audience,
  lead_member_id: optional(identifier),
  follow_ups: audience,
  purpose: optional(text({ maxBytes: 4 * KIB, blank: true })),
  notes: optional(text({ maxBytes: 16 * KIB, blank: true })),
  max_rounds: optional(integer(1, 100)),
  max_messages: optional(integer(1, 1000)),
  turn_timeout_s: optional(seconds(DAY_S)),
  defer_timeout_s: optional(seconds(30 * DAY_S)),
};

export const createRoomBody = object({ name, members, ...options });

const attachment = object({
  name: text({ max: 255 }),
  kind: text({ max: 64 }),
  mime: optional(text({ max: 255 })),
  url: optional(text({ maxBytes: 4 * KIB })),
});

const post = refine(
  object({
    text: optional(text({ maxBytes: MAX_TEXT_BYTES, blank: true })),
    attachments: optional(list(attachment, { max: 8 })),
    thread_id: optional(identifier),
    scheduled: optional(flag),
    metadata: optional(jsonObject(16 * KIB)),
    by: identifier,
  }),
  ({ text = '', attachments = [] }) => text.trim() === '' && attachments.length === 0 && 'needs text or an attachment',
);

const task = object({ task_id: identifier });

export const roomCommands = {
  post,
  update: object({ name: optional(name), members: optional(members), if_members: optional(members), ...options }),
  close: object({}),
  stop: object({ by: optional(identifier), thread_id: optional(identifier) }),
  retry: task,
  discard: task,
  continue: object({ thread_id: identifier }),
};

/** The body of `POST /v1/rooms`. */
export type CreateRoom = Infer<typeof createRoomBody>;
/** The settings to change. Discussions that are under way keep the old ones. With `if_members`, only while those are the members. */
export type UpdateRoom = Infer<typeof roomCommands.update>;
/** A message. Without a `thread_id`, it opens a thread. */
export type PostToRoom = Infer<typeof roomCommands.post>;
/** Which discussions to end: those of one thread, or with no `thread_id` all of them. */
export type StopRoom = Infer<typeof roomCommands.stop>;
/** The deferred turn to `retry` or `discard`. */
export type ResolveTurn = Infer<typeof task>;
/** The thread whose bounded discussion gets a new budget. */
export type ContinueRoom = Infer<typeof roomCommands.continue>;
