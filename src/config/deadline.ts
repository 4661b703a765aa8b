import { setTimeout as sleep } from 'node:timers/promises';
import { after } from '../domain/shared/time';

export class DeadlineError extends Error {
  override readonly name = 'DeadlineError';
}

/**
 * Runs `work` with a signal that aborts at `deadline`, and rejects then with a `DeadlineError` even if `work` ignores
 * the signal. So a hook that hangs holds no activity slot.
 */
export async function withinDeadline<T>(deadline: number, work: (signal: AbortSignal) => T | Promise<T>): Promise<T> {
  const aborter = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => {
      const error = new DeadlineError('No answer came before the deadline');
      reject(error);
      aborter.abort(error);
    }, deadline - Date.now());
  });
  try {
    return await Promise.race([work(aborter.signal), expiry]);
  } finally {
    clearTimeout(timer);
  }
}

/** The longest that a request waits for the host's own code, such as `dedupeKey`, a group or `interpretReply`. */
export const MAX_HOST_CALL_S = 10;

/** Runs the host's code, and rejects with a `DeadlineError` if it has not returned in time. */
export function callHost<T>(timeoutS: number, call: (signal: AbortSignal) => T | Promise<T>): Promise<T> {
  return withinDeadline(after(Date.now(), Math.min(timeoutS, MAX_HOST_CALL_S)), call);
}

/** Waits `ms`, or gives false as soon as `signal` aborts. With `ref: false`, it does not keep the process alive. */
export function rest(ms: number, signal: AbortSignal, { ref = true } = {}): Promise<boolean> {
  return sleep(Math.max(ms, 0), true, { signal, ref }).catch(() => false);
}
