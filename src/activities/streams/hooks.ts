import type { ChannelContext, FunctionChannel, UrlChannel } from '../../config/channels';
import type { FrameResult } from '../../config/platforms/connector';
import { returnedFailure, type Failure } from '../../domain/shared/failures';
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

function doneUnless(failure: Failure | undefined, cause: string): 'done' {
  if (failure) throw Object.assign(new Error(failure.message, { cause }), { outcome: failure.outcome });
  return 'done';
}

export function functionTransport(channel: FunctionChannel): Transport {
  return async (call, signal) => {
    const ctx = contextOf(call, signal);
    const result = await (call.hook === 'invalidate' ? channel.invalidate?.(ctx) : channel[call.hook](ctx, call.text));
    return doneUnless(returnedFailure(result), 'The hook returned a failure');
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
    return doneUnless(failureOf(result), describeResult(result));
  };
}
