import type { ChannelContext, FunctionChannel, UrlChannel } from '../../config/channels';
import type { FrameResult } from '../../connectors/connector';
import type { FrameCall } from '../../domain/streams/frames';
import { describeResult, failureOf, postSigned, snakeCase } from '../http';

/**
 * Sends one frame to a channel, and throws as a hook does. It may also report that it sent nothing: `unreached` if it
 * has no connection, `severed` if the slot's connection was lost, or `throttledUntil` under the platform's rate limit.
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

/**
 * The request times out a little before the frame, so that a failure to connect is not taken for an unknown outcome.
 */
const SHARE_OF_TIMEOUT = 0.95;

export function urlTransport({ url = '', secret }: UrlChannel): Transport {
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
