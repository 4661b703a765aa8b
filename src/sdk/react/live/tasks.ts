import { useEffect } from 'react';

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
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const stop = new AbortController();
    const timer = setTimeout(end, ms);
    function end(): void {
      clearTimeout(timer);
      stop.abort();
      resolve();
    }
    signal.addEventListener('abort', end, { signal: stop.signal });
    window.addEventListener('online', end, { signal: stop.signal });
    document.addEventListener('visibilitychange', () => document.hidden || end(), { signal: stop.signal });
  });
}

/** A controller that also aborts when one of `signals` does. Safari has had `AbortSignal.any` only since 17.4. */
export function abortedBy(...signals: AbortSignal[]): AbortController {
  const controller = new AbortController();
  for (const signal of signals) {
    if (signal.aborted) controller.abort();
    signal.addEventListener('abort', () => controller.abort(), { signal: controller.signal });
  }
  return controller;
}

/** Resolves when one of `signals` aborts. */
export async function untilAborted(...signals: AbortSignal[]): Promise<void> {
  const { signal } = abortedBy(...signals);
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
}

/**
 * Runs `follow` until it ends or fails, or the tab is hidden. A hidden tab must hang up, because all tabs share six
 * connections to a host over HTTP/1.1.
 */
export async function whileVisible(parent: AbortSignal, follow: (signal: AbortSignal) => Promise<void>): Promise<void> {
  if (document.hidden) return;
  const stop = abortedBy(parent);
  document.addEventListener('visibilitychange', () => document.hidden && stop.abort(), { signal: stop.signal });
  // The caller finds out what went wrong when it next reads.
  await follow(stop.signal).catch(() => undefined);
  stop.abort();
}
