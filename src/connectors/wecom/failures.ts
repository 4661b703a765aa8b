import { ActionRefusedError, RetryableActionError } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import type { Frame } from '../../domain/streams/state';

/* WeCom does not publish the 8466xx codes. They are as other clients report them. */

const DEAD_SLOT = [846604, 846605, 846608];
/** Too many messages, too many calls, calls too close together, and too many at once. */
const RATE_LIMITED = [846607, 45009, 45011, 45033];
/** Besides the rate limits: the bot is not subscribed, or the frame clashed with another on the same bubble. */
const NOTHING_SENT = [...RATE_LIMITED, 846609, 6000];
/** WeCom's "system busy", which does not say how far it got. */
const BUSY = -1;

/** Turns what the SDK rejects with (the raw ack, or an `Error` where there was none) into what a hook would throw. */
export function toConnectorError(rejection: unknown, hook: Frame['hook']): Error {
  if (!isRecord(rejection) || !('headers' in rejection)) {
    const { message = '' } = rejection as Partial<Error>;
    if (message.startsWith('WebSocket not connected')) return new RetryableActionError('WeCom is not connected');
    return new Error('WeCom did not acknowledge the frame', { cause: rejection });
  }
  const code = rejection.errcode;
  const said = [`WeCom error ${String(code)}`, { cause: rejection.errmsg }] as const;
  if (typeof code !== 'number' || code === BUSY) return new Error(...said);
  // A refresh is worth trying again after any code, except those which say that its slot is dead.
  const transient = NOTHING_SENT.includes(code) || (hook === 'refresh' && !DEAD_SLOT.includes(code));
  return transient ? new RetryableActionError(...said) : new ActionRefusedError(...said);
}
