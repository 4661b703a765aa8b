import { z } from 'zod';
import { createRoomBody, type CreateRoom } from '../domain/rooms/bodies';
import { withChanges, DEFAULTS, issuesOf } from '../domain/rooms/settings';
import { isRecord } from '../domain/shared/json';
import { check } from '../domain/shared/shape';
import { durationSchema } from './shared';

/** The timing and the texts of a channel's streams. Every kind of channel takes them. */
export interface ChannelOptions {
  /** Seconds between refreshes. Default 20. */
  refreshS?: number;
  /** Seconds from the opening at which the slot is closed. Default 180. */
  ceilingS?: number;
  /** Seconds of quiet after which the slot is taken for dead. Default 3 × `refreshS`, and at least `refreshS` + 1. */
  idleS?: number;
  /** Seconds that one call of a hook may take. Default 10, unless the connector has its own. */
  timeoutS?: number;
  /** Seconds that a frame waits for a worker before the stream decides afresh. Default 5. */
  pickupS?: number;
  /** Tries at an answer whose failure is retryable. Default 5, unless the connector has its own. */
  maxAttempts?: number;
  /** Bytes of UTF-8 that one frame or message holds. A longer answer goes in parts. Default: no limit. */
  frameBytes?: number;
  /** Shown until there is progress. */
  placeholder?: string;
  /** The slot's last frame when the answer is to follow as a message. */
  ceilingText?: string;
  /** Delivered when no answer comes. */
  apologyText?: string;
}

/** At most `messages` in any `perS` seconds. */
export interface Rate {
  messages: number;
  perS: number;
}

export type Language = 'en' | 'zh';

/** The options of a channel that has a connector. */
export interface ConnectorOptions extends ChannelOptions {
  /** The agent that answers each message. With neither this nor `room`, `channel.message` is emitted for the host. */
  agent?: string;
  /** The settings of the room that each chat gets. */
  room?: Omit<CreateRoom, 'name'> & { name?: string };
  /** What one chat may be sent. Default: the platform's limit. */
  rate?: Rate;
  /** The language of Parley's own words on cards. Default: the connector's, or English. */
  language?: Language;
}

/** With smaller frames, the parts of the longest answer would not fit in one workflow history. */
const MIN_FRAME_BYTES = 64;

export const wordSchema = z
  .string('must be a string; is its environment variable set?')
  .regex(/\S/, 'must not be blank');
const phrase = z
  .string('must be a string')
  .regex(/\S/, 'must not be blank')
  .max(4000, 'must be at most 4000 characters');
const count = (min: number): z.ZodInt => z.int('must be a whole number').min(min, `must be at least ${min}`);

export const channelOptionFields = {
  refreshS: durationSchema.optional(),
  ceilingS: durationSchema.optional(),
  idleS: durationSchema.optional(),
  timeoutS: durationSchema.max(3600, 'must be at most an hour').optional(),
  pickupS: durationSchema.min(1, 'must be at least 1').max(60, 'must be at most 60').optional(),
  maxAttempts: count(1).optional(),
  frameBytes: count(MIN_FRAME_BYTES).optional(),
  placeholder: phrase.optional(),
  ceilingText: phrase.optional(),
  apologyText: phrase.optional(),
};

const roomSchema = z.unknown().superRefine((room, ctx) => {
  const body = check(createRoomBody, isRecord(room) ? { name: 'chat', ...room } : [room]);
  const issues = body.ok ? issuesOf(body.value, withChanges(DEFAULTS, body.value)) : body.issues;
  for (const { path, message } of issues) ctx.addIssue({ code: 'custom', path: path ? path.split('.') : [], message });
});

export const rateSchema = z.strictObject({ messages: count(1), perS: durationSchema });
export const languageSchema = z.enum(['en', 'zh']);

/** The schema of a connector's channel: the common options, and the platform's `own`. */
export function connectorChannelSchema(own: z.ZodRawShape, maxFrameBytes = Infinity): z.ZodType {
  return z.strictObject({
    ...channelOptionFields,
    frameBytes: count(MIN_FRAME_BYTES).max(maxFrameBytes, `must be at most ${maxFrameBytes}`).optional(),
    agent: wordSchema.optional(),
    room: roomSchema.optional(),
    rate: rateSchema.optional(),
    language: languageSchema.optional(),
    ...own,
  });
}

/** An object of credentials, with a message that names its `keys` when something else is given. */
export function credentialsSchema<Shape extends z.ZodRawShape>(shape: Shape, keys: string): z.ZodObject<Shape> {
  return z.strictObject(shape, {
    error: ({ code }) => (code === 'invalid_type' ? `must be an object with ${keys}` : undefined),
  });
}
