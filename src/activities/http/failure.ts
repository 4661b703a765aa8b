import { returnedFailure, statedFailure, type Failure, type FailureOutcome } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import type { PostResult } from './post';

/** The statuses that a gateway or a framework gives before the host's own code has run. Any other proves nothing. */
const OUTCOME_OF_STATUS: Partial<Record<number, FailureOutcome>> = {
  400: 'refused',
  422: 'refused',
  401: 'retryable_failed',
  403: 'retryable_failed',
  404: 'retryable_failed',
  429: 'retryable_failed',
};

export function isSuccess(result: PostResult): boolean {
  return result.kind === 'replied' && result.status >= 200 && result.status < 300;
}

/** The failure that the body of an error states, also under `detail`. */
export function failureIn(body: unknown): Failure | undefined {
  return statedFailure(body) ?? statedFailure(isRecord(body) && body.detail);
}

/**
 * The failure that a call's result stands for. Its message is empty unless the host stated one. Undefined for a 2xx that
 * states no failure. A caller that needs that reply's body must still treat an unreadable one as an unknown outcome.
 */
export function failureOf(result: PostResult): Failure | undefined {
  if (result.kind === 'not_sent') return { outcome: 'retryable_failed', message: '' };
  if (result.kind === 'maybe_sent') return { outcome: 'unknown_outcome', message: '' };
  const { status, body } = result;
  if (isSuccess(result)) return returnedFailure(body) ?? returnedFailure(isRecord(body) && body.detail);
  return failureIn(body) ?? { outcome: OUTCOME_OF_STATUS[status] ?? 'unknown_outcome', message: '' };
}

/** What happened, for the log and the history. */
export function describeResult(result: PostResult): string {
  if (result.kind !== 'replied') return result.cause;
  return `The host answered ${result.status}${result.body === undefined ? ' with no readable JSON' : ''}`;
}
