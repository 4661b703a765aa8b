import { untilAborted } from '../../domain/shared/abort';
import { LONGEST_TIMER_MS } from '../../domain/shared/time';

const FIRST_BACKOFF_MS = 100;
const LONGEST_BACKOFF_MS = 5000;

/** The pause after `failures` failures in a row. It varies, so that clients do not all come back together. */
export function backoffMs(failures: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** failures, LONGEST_BACKOFF_MS) * (0.5 + Math.random() / 2);
}

/** Rejects with the signal's reason as soon as it aborts. */
export async function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  const watchdog = new Watchdog(signal);
  watchdog.expireIn(ms);
  await untilAborted(watchdog.signal);
  signal?.throwIfAborted();
}

/** Its signal aborts when its time is up, when the caller's signal aborts, or when it is ended. */
export class Watchdog {
  private readonly controller = new AbortController();
  readonly signal: AbortSignal = this.controller.signal;
  private timer?: ReturnType<typeof setTimeout>;

  constructor(private readonly caller: AbortSignal | undefined) {
    if (caller?.aborted) this.end();
    else caller?.addEventListener('abort', this.end);
  }

  /** Sets the time that is left. `Infinity` stops the clock. */
  expireIn(ms: number): void {
    clearTimeout(this.timer);
    if (ms < Infinity && !this.signal.aborted) this.timer = setTimeout(this.end, Math.min(ms, LONGEST_TIMER_MS));
  }

  readonly end = (): void => {
    clearTimeout(this.timer);
    this.caller?.removeEventListener('abort', this.end);
    this.controller.abort();
  };
}

/** `work`, or undefined after `ms`. */
export async function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  if (ms > LONGEST_TIMER_MS) return work;
  let timer;
  try {
    return await Promise.race([
      work,
      new Promise<undefined>((resolve) => (timer = setTimeout(resolve, ms, undefined))),
    ]);
  } finally {
    clearTimeout(timer);
  }
}
