import { after } from '../domain/shared/time';
import { withinDeadline } from './deadline';

/** The longest that a request waits for the host's own code, such as `dedupeKey`, a group or `interpretReply`. */
export const MAX_HOST_CALL_S = 10;

/** Runs the host's code, and rejects with a `DeadlineError` if it has not returned in time. */
export function callHost<T>(timeoutS: number, call: (signal: AbortSignal) => T | Promise<T>): Promise<T> {
  return withinDeadline(after(Date.now(), Math.min(timeoutS, MAX_HOST_CALL_S)), call);
}
