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

/** Aborts with `parent`, or `ms` after the last `renew`. A connection can die without either end being told. */
export function watchdog(ms: number, parent?: AbortSignal): { signal: AbortSignal; renew(): void; end(): void } {
  const over = new AbortController();
  let timer = setTimeout(end, ms);
  function end(): void {
    clearTimeout(timer);
    over.abort();
  }
  function renew(): void {
    clearTimeout(timer);
    timer = setTimeout(end, ms);
  }
  parent?.addEventListener('abort', end, { signal: over.signal });
  if (parent?.aborted) end();
  return { signal: over.signal, renew, end };
}
