import { isRecord } from './json';
import { cutToBytes, KIB } from './text';

/** What a host's hook says about its own failure. */
export type FailureOutcome = 'refused' | 'retryable_failed' | 'unknown_outcome';

export interface Failure {
  outcome: FailureOutcome;
  /** Safe to show to a customer. */
  message: string;
}

/**
 * Throw this from a hook to say that nothing happened, and that trying again is pointless. The customer sees the message.
 */
export class ActionRefusedError extends Error {
  override readonly name = 'ActionRefusedError';
  readonly outcome = 'refused';
}

/** Throw this from `execute` to say that it failed before it could have any effect, so that another attempt is safe. */
export class RetryableActionError extends Error {
  override readonly name = 'RetryableActionError';
  readonly outcome = 'retryable_failed';
}

/**
 * Throw this from `execute` to say that its effect may have happened. Any other error means the same, with a neutral message.
 *
 * @example
 * await bank.pay(order).catch((cause) => {
 *   throw new UnknownOutcomeError('We are checking with the bank.', { cause });
 * });
 */
export class UnknownOutcomeError extends Error {
  override readonly name = 'UnknownOutcomeError';
  readonly outcome = 'unknown_outcome';
}

const MAX_MESSAGE_BYTES = 8 * KIB;
/** A chain of causes may loop, so no more than this many are followed. */
const MAX_CAUSES = 32;

/** The failure that an error states in `outcome` and `message`, if it states one. An outcome of any other name is unknown. */
export function statedFailure(value: unknown): Failure | undefined {
  if (!isRecord(value) || (value.outcome ?? null) === null) return undefined;
  const { outcome, message } = value;
  if (outcome !== 'refused' && outcome !== 'retryable_failed' && outcome !== 'unknown_outcome')
    return { outcome: 'unknown_outcome', message: '' };
  return { outcome, message: typeof message === 'string' ? cutToBytes(message, MAX_MESSAGE_BYTES) : '' };
}

/** The same for what a hook returned, which may also say that it succeeded. */
export function returnedFailure(value: unknown): Failure | undefined {
  const succeeded = isRecord(value) && (value.outcome === 'succeeded' || value.outcome === 'applied');
  return succeeded ? undefined : statedFailure(value);
}

function chainOf(error: unknown): unknown[] {
  const chain = [error];
  while (isRecord(error) && error.cause !== undefined && chain.length < MAX_CAUSES) chain.push((error = error.cause));
  return chain;
}

/** The outermost stated failure along the `cause` chain. */
export function classify(error: unknown): Failure | undefined {
  return statedFailure(statementIn(error));
}

/** The link of the `cause` chain whose `outcome` counts. */
export function statementIn(error: unknown): unknown {
  return chainOf(error).find(statedFailure);
}

/** An error and its causes as text, for the log and the history only. */
export function causeOf(error: unknown): string {
  const messages = chainOf(error).map((link) => (isRecord(link) ? link.message : link));
  const text = messages.filter((message) => typeof message === 'string' && message !== '').join(': ');
  return cutToBytes(text, MAX_MESSAGE_BYTES) || 'an error with no message';
}
