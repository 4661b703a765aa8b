import { z } from 'zod';
import type { ChannelSettings } from '../domain/streams/settings';
import { byKind } from './by-kind';
import { durationSchema, hookSchema, secretSchema, urlSchema, type Secret } from './shared';

export interface ChannelContext {
  /** The `stream_id`, `request_id` and `reply_to` that the stream was opened with. */
  streamId: string;
  requestId: string;
  replyTo: string;
  /** The same for every try at one frame or message, and different for any other. */
  idempotencyKey: string;
  /** Aborts after `timeoutS`. Pass it on, so that a frame given up on cannot land after a later one. */
  signal: AbortSignal;
}

export interface ChannelOptions {
  /** Seconds between refreshes. Default 20. */
  refreshS?: number;
  /** Seconds from the opening at which the slot is closed. Default 180. */
  ceilingS?: number;
  /** Seconds of quiet after which the slot is taken for dead. Default 3 × `refreshS`, and at least `refreshS` + 1. */
  idleS?: number;
  /** Seconds that one call of a hook may take. Default 10; for WeCom 20. */
  timeoutS?: number;
  /** Tries at an answer whose failure is retryable. Default 5; for WeCom 8. */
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

/** Each hook succeeds by returning, and classifies a failure by throwing an error with an `outcome`. */
export interface ChannelHooks {
  /** Rewrites the open slot. */
  refresh(ctx: ChannelContext, text: string): unknown;
  /** Writes the slot's final frame. */
  finish(ctx: ChannelContext, text: string): unknown;
  /** Posts a fresh message. */
  send(ctx: ChannelContext, text: string): unknown;
  /** Forgets a slot that was closed without its answer. */
  invalidate?(ctx: ChannelContext): unknown;
}

export interface FunctionChannel extends ChannelOptions, ChannelHooks {}

/** A service that takes each hook as a signed POST. */
export interface UrlChannel extends ChannelOptions {
  url: string;
  secret: Secret;
}

export interface WecomBot {
  botId: string;
  /** A list is tried in order. */
  secret: Secret;
  /** Default: the WeCom service. */
  wsUrl?: string;
  /** The bot's display name. Needed only to strip a mention of a name that has spaces in it. */
  botName?: string;
}

/** A WeCom AI Bot, whose one connection Parley holds. */
export interface WecomChannel extends ChannelOptions {
  wecom: WecomBot;
  /** The agent that answers each message. Without one, `channel.message` is emitted for the host to answer. */
  agent?: string;
}

export type ChannelDefinition = FunctionChannel | UrlChannel | WecomChannel;

export function isWecomChannel(channel: ChannelDefinition): channel is WecomChannel {
  return 'wecom' in channel;
}

export const WECOM_FRAME_BYTES = 20_480;

const DEFAULTS = {
  refreshS: 20,
  ceilingS: 180,
  timeoutS: 10,
  maxAttempts: 5,
  frameBytes: undefined,
  placeholder: 'Thinking…',
  ceilingText: 'This is taking a while. The answer will follow in a new message.',
  apologyText: 'Sorry, something went wrong and there is no answer. Please try again.',
};

const WECOM_DEFAULTS = {
  ...DEFAULTS,
  // One call may wait for the connection and then for two acks, each for up to 5 s.
  timeoutS: 20,
  // The waits between eight tries outlast a rate limit that is counted by the minute.
  maxAttempts: 8,
  frameBytes: WECOM_FRAME_BYTES,
  placeholder: '🤔 思考中...',
  ceilingText: '⏳ 仍在处理，结果将以新消息发送。',
  apologyText: '抱歉，这次没能完成回复，请再试一次。',
};

/** A cluster's timers may fire this late, and a tick that is merely late must not look like an outage. */
const TIMER_SLACK_S = 1;

export function channelSettings(channel: ChannelDefinition): ChannelSettings {
  const owned = isWecomChannel(channel);
  const defaults = owned ? WECOM_DEFAULTS : DEFAULTS;
  const refreshS = channel.refreshS ?? defaults.refreshS;
  return {
    refreshS,
    ceilingS: channel.ceilingS ?? defaults.ceilingS,
    idleS: channel.idleS ?? Math.max(3 * refreshS, refreshS + TIMER_SLACK_S),
    timeoutS: channel.timeoutS ?? defaults.timeoutS,
    maxAttempts: channel.maxAttempts ?? defaults.maxAttempts,
    frameBytes: channel.frameBytes ?? defaults.frameBytes,
    placeholder: channel.placeholder ?? defaults.placeholder,
    ceilingText: channel.ceilingText ?? defaults.ceilingText,
    apologyText: channel.apologyText ?? defaults.apologyText,
    invalidates: 'url' in channel || ('invalidate' in channel && channel.invalidate !== undefined),
    owned,
  };
}

/** With smaller frames, the parts of the longest answer would not fit in one workflow history. */
const MIN_FRAME_BYTES = 64;

const word = z.string('must be a string; is its environment variable set?').regex(/\S/, 'must not be blank');
const phrase = z
  .string('must be a string')
  .regex(/\S/, 'must not be blank')
  .max(4000, 'must be at most 4000 characters');
const count = (min: number): z.ZodInt => z.int('must be a whole number').min(min, `must be at least ${min}`);

const options = {
  refreshS: durationSchema.optional(),
  ceilingS: durationSchema.optional(),
  idleS: durationSchema.optional(),
  timeoutS: durationSchema.max(3600, 'must be at most an hour').optional(),
  maxAttempts: count(1).optional(),
  frameBytes: count(MIN_FRAME_BYTES).optional(),
  placeholder: phrase.optional(),
  ceilingText: phrase.optional(),
  apologyText: phrase.optional(),
};

const hook = hookSchema<ChannelHooks['send']>();
const functionSchema = z.strictObject({
  ...options,
  refresh: hook,
  finish: hook,
  send: hook,
  invalidate: hook.optional(),
});

const remoteSchema = z.strictObject({ ...options, url: urlSchema, secret: secretSchema });

const socketUrl = z.custom<string>(
  (value) => typeof value === 'string' && /^wss?:\/\//i.test(value) && URL.canParse(value),
  'must be a ws:// or wss:// URL',
);

const wecomSchema = z.strictObject({
  ...options,
  frameBytes: count(MIN_FRAME_BYTES).max(WECOM_FRAME_BYTES, `must be at most ${WECOM_FRAME_BYTES}`).optional(),
  wecom: z.strictObject(
    { botId: word, secret: secretSchema, wsUrl: socketUrl.optional(), botName: word.optional() },
    { error: ({ code }) => (code === 'invalid_type' ? 'must be an object with botId and secret' : undefined) },
  ),
  agent: word.optional(),
});

function schemaFor(channel: object): z.ZodType {
  if ('wecom' in channel) return wecomSchema;
  return 'url' in channel ? remoteSchema : functionSchema;
}

function idlesLongEnough(channel: ChannelDefinition): boolean {
  const { idleS, refreshS } = channelSettings(channel);
  return idleS > refreshS;
}

export const channelSchema = byKind<ChannelDefinition>(
  'must be an object with refresh, finish and send, with url and secret, or with wecom',
  schemaFor,
).refine(idlesLongEnough, {
  path: ['idleS'],
  error: 'must be more than refreshS, or every slot would be taken for dead between two refreshes',
  when: ({ issues }) => issues.length === 0,
});
