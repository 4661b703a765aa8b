import { useEffect } from 'react';
import { untilAborted } from '../../../domain/shared/abort';
import { Watchdog } from '../../http/timing';

/** How long to wait before calling an API again that did not answer. */
export const RETRY_MS = 2000;

/** Runs `task` until `inputs` change or the component unmounts. The task must check `signal` after each await. */
export function useTask(task: (signal: AbortSignal) => Promise<void>, inputs: unknown[]): void {
  useEffect(() => {
    const stop = new AbortController();
    void task(stop.signal);
    return () => stop.abort();
  }, inputs);
}

/** Waits `ms`, or until `signal` aborts, the tab is shown again or the network comes back. Never rejects. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  const watchdog = new Watchdog(signal);
  watchdog.expireIn(ms);
  window.addEventListener('online', watchdog.end, { signal: watchdog.signal });
  document.addEventListener('visibilitychange', () => document.hidden || watchdog.end(), { signal: watchdog.signal });
  await untilAborted(watchdog.signal);
}

/**
 * Runs `follow` until it ends or fails, or the tab is hidden. A hidden tab must hang up, because all tabs share six
 * connections to a host over HTTP/1.1.
 */
export async function whileVisible(parent: AbortSignal, follow: (signal: AbortSignal) => Promise<void>): Promise<void> {
  if (document.hidden) return;
  const stop = new Watchdog(parent);
  document.addEventListener('visibilitychange', () => document.hidden && stop.end(), { signal: stop.signal });
  // The caller finds out what went wrong when it next reads.
  await follow(stop.signal).catch(() => undefined);
  stop.end();
}
