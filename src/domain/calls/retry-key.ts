/** Begins each `Idempotency-Key` that the HTTP client makes up for its own retries. */
export const RETRY_KEY_PREFIX = 'parley-retry-';

/**
 * True for a key that the caller did not choose. It makes a retry safe, as any key does. But it does not say that the
 * caller wants a new resource, so a create under it still joins an identical one that is open.
 */
export function isRetryKey(key: string | undefined): boolean {
  return key?.startsWith(RETRY_KEY_PREFIX) ?? false;
}
