import { ActionRefusedError, RetryableActionError } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import type { Frame } from '../../domain/streams/state';

/* WeCom does not publish the 8466xx codes. They are as other clients report them. */

const DEAD_SLOT = [846604, 846605, 846608];
/** Too many messages, too many calls, calls too close together, and too many at once. */
const RATE_LIMITED = [846607, 45009, 45011, 45033];
/** Those, a bot that is not subscribed, and a frame that clashed with another on the same bubble. */
const NOTHING_SENT = [...RATE_LIMITED, 846609, 6000];
/** WeCom's "system busy", which does not say how far it got. */
const BUSY = -1;

/** Turns what the SDK rejects with (the raw ack, or an `Error` where there was none) into what a hook would throw. */
export function classified(rejection: unknown, hook: Frame['hook']): Error {
  if (!isRecord(rejection) || !('headers' in rejection)) {
    const { message = '' } = rejection as Partial<Error>;
    if (message.startsWith('WebSocket not connected')) return new RetryableActionError('WeCom is not connected');
    return new Error('WeCom did not acknowledge the frame', { cause: rejection });
  }
  const code = rejection.errcode;
  const said = [`WeCom error ${String(code)}`, { cause: rejection.errmsg }] as const;
  if (typeof code !== 'number' || code === BUSY) return new Error(...said);
  // Any other code turns down this frame, but only the known ones say that the next refresh would fare no better.
  const passing = NOTHING_SENT.includes(code) || (hook === 'refresh' && !DEAD_SLOT.includes(code));
  return passing ? new RetryableActionError(...said) : new ActionRefusedError(...said);
}
