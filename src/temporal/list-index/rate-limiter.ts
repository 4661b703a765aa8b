import { setTimeout as pause } from 'node:timers/promises';
import { ParleyError } from '../../domain/shared/errors';

/** Temporal allows a namespace 10 list calls a second. This leaves room for a second process and for operators. */
export const DEFAULT_LIST_CALLS_PER_S = 4;
/** Calls that may go out at once after a quiet spell. */
const BURST = 2;
const MAX_QUEUE_MS = 5000;

/** Spaces calls out to a steady rate. */
export class RateLimiter {
  /** When the calls made so far would have ended, had they gone out at the steady rate. */
  private busyUntil = 0;

  constructor(private readonly callsPerS: number) {}

  /** Waits until the next call may go out. Throws a 429 if that would take long. */
  async acquire(): Promise<void> {
    const now = performance.now();
    const gap = 1000 / this.callsPerS;
    const wait = this.busyUntil - (BURST - 1) * gap - now;
    if (wait > MAX_QUEUE_MS)
      throw new ParleyError({ code: 'rate_limited', message: 'Too many lists. Ask less often.' });
    this.busyUntil = Math.max(this.busyUntil, now) + gap;
    if (wait > 0) await pause(wait);
  }
}
