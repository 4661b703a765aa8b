import { isRecord } from './json';
import { cutToBytes, KIB } from './text';

/** What a host's hook says about its own failure. */
export type FailureOutcome = 'refused' | 'retryable_failed' | 'unknown_outcome';

export interface Failure {
  outcome: FailureOutcome;
  /** Safe to show to a customer. */
  message: string;
}

/** Nothing happened, and trying again is pointless. */
export class ActionRefusedError extends Error {
  override readonly name = 'ActionRefusedError';
  readonly outcome = 'refused';
}

/** It failed before any effect was possible. */
export class RetryableActionError extends Error {
  override readonly name = 'RetryableActionError';
  readonly outcome = 'retryable_failed';
}

/** It may have happened. */
export class UnknownOutcomeError extends Error {
  override readonly name = 'UnknownOutcomeError';
  readonly outcome = 'unknown_outcome';
}

const MAX_MESSAGE_BYTES = 8 * KIB;
/** Ends the walk along a chain of causes that loops. */
const MAX_CAUSES = 32;

/** The failure that `value` itself states in `outcome` and `message`, if it states one. */
export function statedFailure(value: unknown): Failure | undefined {
  if (!isRecord(value)) return undefined;
  const { outcome, message } = value;
  if (outcome !== 'refused' && outcome !== 'retryable_failed' && outcome !== 'unknown_outcome') return undefined;
  return { outcome, message: typeof message === 'string' ? cutToBytes(message, MAX_MESSAGE_BYTES) : '' };
}

function chainOf(error: unknown): unknown[] {
  const chain = [error];
  while (isRecord(error) && error.cause !== undefined && chain.length < MAX_CAUSES) chain.push((error = error.cause));
  return chain;
}

/** The outermost stated failure along the `cause` chain. */
export function classify(error: unknown): Failure | undefined {
  return chainOf(error).map(statedFailure).find(Boolean);
}

/** An error and its causes as text, for the log and the history only. */
export function causeOf(error: unknown): string {
  const messages = chainOf(error).map((link) => (isRecord(link) ? link.message : link));
  const text = messages.filter((message) => typeof message === 'string' && message !== '').join(': ');
  return cutToBytes(text, MAX_MESSAGE_BYTES) || 'an error with no message';
}
