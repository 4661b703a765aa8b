import type { ChannelContext, FunctionChannel, UrlChannel } from '../../config/channels';
import type { FrameResult } from '../../connectors/connector';
import type { FrameCall } from '../../domain/streams/frames';
import { describeResult, failureOf, postSigned, snakeCase } from '../http';

/**
 * Puts one frame on a channel. It throws as a hook does, and says so where it sent nothing because it has no connection
 * (`unreached`), cannot vouch for the slot (`severed`) or must keep to the platform's rate.
 */
export type Transport = (call: FrameCall, signal: AbortSignal) => Promise<FrameResult | { throttledUntil: number }>;

function contextOf({ streamId, requestId, replyTo, idempotencyKey }: FrameCall, signal: AbortSignal): ChannelContext {
  return { streamId, requestId, replyTo, idempotencyKey, signal };
}

export function functionTransport(channel: FunctionChannel): Transport {
  return async (call, signal) => {
    const ctx = contextOf(call, signal);
    await (call.hook === 'invalidate' ? channel.invalidate?.(ctx) : channel[call.hook](ctx, call.text));
    return 'done';
  };
}

/** The request gives up this much sooner than the frame, so that a connection never made is known for what it is. */
const SHARE_OF_TIMEOUT = 0.95;

export function urlTransport({ url, secret }: UrlChannel): Transport {
  return async (call, signal) => {
    const { hook, channel, text, idempotencyKey, timeoutS } = call;
    const result = await postSigned({
      url,
      secret,
      id: idempotencyKey,
      headers: { 'idempotency-key': idempotencyKey },
      body: { hook, channel, ...snakeCase(contextOf(call, signal)), ...(hook !== 'invalidate' && { text }) },
      timeoutMs: Math.ceil(timeoutS * 1000 * SHARE_OF_TIMEOUT),
      signal,
    });
    const failure = failureOf(result);
    if (!failure) return 'done';
    throw Object.assign(new Error(failure.message, { cause: describeResult(result) }), { outcome: failure.outcome });
  };
}
