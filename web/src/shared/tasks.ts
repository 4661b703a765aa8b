import { useEffect } from 'preact/hooks';

/** Between tries at an API that does not answer. */
export const RETRY_MS = 2000;

/** Runs `task` until `inputs` change or the component goes. It must check `signal` after each await. */
export function useTask(task: (signal: AbortSignal) => Promise<void>, inputs: unknown[]): void {
  useEffect(() => {
    const over = new AbortController();
    void task(over.signal);
    return () => over.abort();
  }, inputs);
}

/** Never rejects. It ends early on abort, and when the tab or the network comes back. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const over = new AbortController();
    const timer = setTimeout(end, ms);
    function end(): void {
      clearTimeout(timer);
      over.abort();
      resolve();
    }
    signal.addEventListener('abort', end, { signal: over.signal });
    window.addEventListener('online', end, { signal: over.signal });
    document.addEventListener('visibilitychange', () => document.hidden || end(), { signal: over.signal });
  });
}

/**
 * Runs `follow` until it ends or fails, or the tab is hidden. A hidden tab must hang up, because all tabs share six
 * connections to a host over HTTP/1.1.
 */
export async function whileVisible(parent: AbortSignal, follow: (signal: AbortSignal) => Promise<void>): Promise<void> {
  if (document.hidden) return;
  const over = new AbortController();
  document.addEventListener('visibilitychange', () => document.hidden && over.abort(), { signal: over.signal });
  // The caller finds out what went wrong when it next reads.
  await follow(AbortSignal.any([parent, over.signal])).catch(() => undefined);
  over.abort();
}
