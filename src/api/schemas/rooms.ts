import { z } from 'zod';
import type { PostResult } from '../../client/rooms';
import { roomFlow } from '../../domain/rooms/flow';
import type { Room } from '../../domain/rooms/view';
import { jsonObjectSchema, resourceFields, time } from './shared';

const audience = z.enum(['everyone', 'lead']);

const member = z.object({
  id: z.string(),
  handle: z.string(),
  agent: z.string(),
  display_name: z.string().nullable(),
  role: z.string().nullable(),
});

export const roomSchema: z.ZodType<Room> = z.object({
  ...resourceFields(roomFlow.statuses),
  name: z.string(),
  members: z.array(member),
  routing: audience,
  lead_member_id: z.string().nullable(),
  follow_ups: audience,
  purpose: z.string().nullable(),
  notes: z.string().nullable(),
  max_rounds: z.int(),
  max_messages: z.int(),
  turn_timeout_s: z.number(),
  defer_timeout_s: z.number(),
  last_seq: z.int().describe('The seq of the newest event in the log'),
  open_discussions: z.int(),
});

export const postedSchema: z.ZodType<PostResult> = z.object({
  event_id: z.string(),
  thread_id: z.string(),
  seq: z.int().optional().describe('Absent in a 202'),
});

const event = z.object({
  seq: z.int(),
  event_id: z.string(),
  kind: z.string().describe('Such as message.user, message.member or room.activity. Expect new ones'),
  actor: z.object({ kind: z.enum(['user', 'schedule', 'member', 'room']), id: z.string() }),
  payload: jsonObjectSchema,
  created_at: time,
});

export const eventsSchema = z.object({ items: z.array(event) });
