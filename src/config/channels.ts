import { z } from 'zod';
import type { Connector, ConnectorTraits } from './platforms/connector';
import { platformOf, PLATFORMS, type PlatformChannel } from './platforms';
import type { ChannelSettings } from '../domain/streams/settings';
import { byKind, hookSchema, secretSchema, urlSchema, type Secret } from './shared';
import {
  channelOptionFields,
  connectorChannelSchema,
  wordSchema,
  type ChannelOptions,
  type ConnectorOptions,
} from './channel-options';

export type { WecomChannel } from './platforms/wecom';
export type { ChannelOptions } from './channel-options';

/** What a channel's hook is told about the frame that it is to send. */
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

/**
 * Each hook succeeds by returning, and classifies a failure by throwing an error with an `outcome`.
 *
 * @example
 * const hooks: ChannelHooks = {
 *   refresh: (ctx, text) => chat.edit(ctx.requestId, text),
 *   finish: (ctx, text) => chat.edit(ctx.requestId, text, { final: true }),
 *   send: (ctx, text) => chat.post(ctx.replyTo, text),
 * };
 */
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

/** A channel whose hooks are your own functions. */
export interface FunctionChannel extends ChannelOptions, ChannelHooks {}

/** A service that takes each hook as a signed POST. */
export interface UrlChannel extends ChannelOptions {
  /** An unset environment variable is allowed by this type, and refused at start. */
  url: string | undefined;
  secret: Secret;
}

/** A channel whose connector you wrote. */
export interface CustomChannel extends ConnectorOptions {
  connector: Connector;
}

/** One entry of `channels`. */
export type ChannelDefinition = FunctionChannel | UrlChannel | PlatformChannel | CustomChannel;

/** Undefined for a channel of hooks or a URL. */
export function connectorOf(channel: ChannelDefinition): ConnectorTraits | undefined {
  return 'connector' in channel ? channel.connector : platformOf(channel)?.connectorFor(channel as PlatformChannel);
}

const DEFAULTS = {
  refreshS: 20,
  ceilingS: 180,
  timeoutS: 10,
  maxAttempts: 5,
  placeholder: 'Thinking…',
  ceilingText: 'This is taking a while. The answer will follow in a new message.',
  apologyText: 'Sorry, something went wrong and there is no answer. Please try again.',
};

/** A cluster's timers may fire this late, and a tick that is merely late must not look like an outage. */
const TIMER_SLACK_S = 1;

export function channelSettings(
  channel: ChannelOptions,
  connector = connectorOf(channel as ChannelDefinition),
): ChannelSettings {
  const defaults = { ...DEFAULTS, ...connector?.defaults };
  const refreshS = channel.refreshS ?? defaults.refreshS;
  return {
    refreshS,
    ceilingS: channel.ceilingS ?? defaults.ceilingS,
    idleS: channel.idleS ?? defaults.idleS ?? Math.max(3 * refreshS, refreshS + TIMER_SLACK_S),
    timeoutS: channel.timeoutS ?? defaults.timeoutS,
    pickupS: channel.pickupS ?? defaults.pickupS,
    maxAttempts: channel.maxAttempts ?? defaults.maxAttempts,
    frameBytes: channel.frameBytes ?? defaults.frameBytes,
    placeholder: channel.placeholder ?? defaults.placeholder,
    ceilingText: channel.ceilingText ?? defaults.ceilingText,
    apologyText: channel.apologyText ?? defaults.apologyText,
    invalidates: 'url' in channel || ('invalidate' in channel && channel.invalidate !== undefined),
    owned: connector !== undefined,
    postsSlot: connector?.postsSlot,
    escapes: connector?.escapes,
  };
}

const hook = hookSchema<ChannelHooks['send']>();
const functionSchema = z.strictObject({
  ...channelOptionFields,
  refresh: hook,
  finish: hook,
  send: hook,
  invalidate: hook.optional(),
});

const remoteSchema = z.strictObject({ ...channelOptionFields, url: urlSchema, secret: secretSchema });

const customSchema = connectorChannelSchema({
  connector: z.looseObject({
    platform: wordSchema,
    cards: z.looseObject({ maxLength: z.int().positive(), buttons: z.int().nonnegative() }),
    load: hookSchema(),
  }),
});

function schemaFor(channel: object): z.ZodType {
  if ('connector' in channel) return customSchema;
  return platformOf(channel)?.schema ?? ('url' in channel ? remoteSchema : functionSchema);
}

function idlesLongEnough(channel: ChannelDefinition): boolean {
  const { idleS, refreshS } = channelSettings(channel);
  return idleS > refreshS;
}

export const channelSchema = byKind<ChannelDefinition>(
  `must be an object with refresh, finish and send, with url and secret, or with ${Object.keys(PLATFORMS).join(', ')} or connector`,
  schemaFor,
).refine(idlesLongEnough, {
  path: ['idleS'],
  error: 'must be more than refreshS, or every slot would be taken for dead between two refreshes',
  when: ({ issues }) => issues.length === 0,
});
