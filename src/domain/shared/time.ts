/** The domain keeps times as milliseconds since the epoch, and shows them as RFC 3339. */

export const DAY_S = 86_400;

/** A longer delay would make a timer fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function timestamp(ms: number): string {
  return new Date(ms).toISOString();
}

export function after(ms: number, seconds: number): number {
  return ms + Math.ceil(seconds * 1000);
}

/** The wait in seconds after `failures` failures in a row: `firstS`, doubling up to `mostS`. */
export function backoffS(failures: number, firstS: number, mostS: number): number {
  return Math.min(firstS * 2 ** Math.max(failures - 1, 0), mostS);
}

/** How long a `Retry-After` header, in seconds or as a date, says to wait. 0 if it says nothing that can be read. */
export function retryAfterMs(header: string | null | undefined, now: number): number {
  const text = header?.trim() ?? '';
  const ms = /^\d+(\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - now;
  return ms > 0 ? Math.ceil(ms) : 0;
}
