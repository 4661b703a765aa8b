export const isActionId = (id: string): boolean => id.startsWith('act');

/** True for a proposal that repeats what was done. Its call does not wait, since the caller may want only `earlier`. */
export function isRepeatedAction({ id = '', earlier }: { id?: string; earlier?: unknown }): boolean {
  return isActionId(id) && earlier !== undefined;
}

/** A model that lost a result and calls again would otherwise take the second outcome for the only one. */
export function withEarlier<Result extends { instruction: string }>(
  result: Result,
  earlier: Result | undefined,
): Result {
  if (!earlier) return result;
  const note =
    'This call repeats an earlier one, whose result is in `earlier` and still stands. About this call alone:';
  return { ...result, instruction: `${note} ${result.instruction}`, earlier };
}

/** Begins each `Idempotency-Key` that the HTTP client makes up for its own retries. */
export const RETRY_KEY_PREFIX = 'parley-retry-';

/**
 * True for a key that the caller did not choose. Such a key makes retries safe, but does not ask for a new resource: a
 * create under it still joins an identical open one.
 */
export function isRetryKey(key: string | undefined): boolean {
  return key?.startsWith(RETRY_KEY_PREFIX) ?? false;
}
