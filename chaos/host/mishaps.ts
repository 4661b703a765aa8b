import { setTimeout as pause } from 'node:timers/promises';
import { OVERDUE_MS, TIMEOUT_S, type Mishap } from '../schedule';

/** Every reply lags its effect by this much, so that a process fault often falls between the two. */
const LAG_MS = 300;

export function failure(outcome: 'refused' | 'retryable_failed'): Error {
  return Object.assign(new Error(`The host says: ${outcome}`), { outcome });
}

/** Brings `effect` about, or not, in the way that `mishap` names. */
export async function suffer(mishap: Mishap, effect: () => unknown, hangUp: () => void): Promise<void> {
  if (mishap === 'refused' || mishap === 'retryable_failed') throw failure(mishap);
  if (mishap === 'request_dropped') return hangUp();
  if (mishap === 'commit_after_hangup') {
    hangUp();
    await pause((TIMEOUT_S * 1000) / 2);
  }
  if (mishap === 'commit_late') await pause(OVERDUE_MS);
  await effect();
  await pause(mishap === 'reply_late' ? OVERDUE_MS : LAG_MS);
  if (mishap === 'reply_dropped') hangUp();
}
