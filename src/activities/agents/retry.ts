import { setTimeout as sleep } from 'node:timers/promises';

const RETRY_MS = 1000;

/** Repeats `work` until it succeeds or `signal` aborts, for an activity that Temporal must not run a second time. */
export async function retryUntilAborted<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!(await sleep(RETRY_MS, true, { signal }).catch(() => false))) throw error;
    }
  }
}
