import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  Connection,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
  type Client,
} from '@temporalio/client';
import { ParleyError } from '../domain/shared/errors';
import { causeOf } from '../domain/shared/failures';

/** After this long, Temporal counts as down, even if its socket is still open. */
const CALL_TIMEOUT_MS = 10_000;
const GRPC_CANCELLED = 1;
const GRPC_DEADLINE_EXCEEDED = 4;
const GRPC_NOT_FOUND = 5;
const GRPC_RESOURCE_EXHAUSTED = 8;

export function hasCode(error: unknown, code: number): error is Error & { details: string } {
  return isGrpcServiceError(error) && Number(error.code) === code;
}

function isNotFound(error: unknown): boolean {
  if (error instanceof WorkflowNotFoundError) return true;
  return hasCode(error, GRPC_NOT_FOUND) && !/^namespace /i.test(error.details || error.message);
}

/**
 * True for an error from `rpc` where a smaller request might succeed. The connection retries a request that is over a
 * limit until its deadline, so the two look alike. A deadline reads as `CANCELLED` when the server notices it first, or
 * a worker's connection does.
 */
export function isTooMuch(error: unknown): boolean {
  const cause = error instanceof ParleyError ? error.cause : undefined;
  return [GRPC_CANCELLED, GRPC_DEADLINE_EXCEEDED, GRPC_RESOURCE_EXHAUSTED].some((code) => hasCode(cause, code));
}

export function unavailable(cause: unknown): ParleyError {
  const message = /search attribute/i.test(causeOf(cause))
    ? "Temporal lacks Parley's search attributes. Run `parley setup`."
    : 'Temporal did not answer. The request may or may not have arrived, and is safe to send again.';
  return new ParleyError({ code: 'unavailable', message }, { cause });
}

/** Calls Temporal within a deadline. Any failure is a `ParleyError`, unless `expected` has a result for it. */
export async function rpc<T, E = never>(
  temporal: Client,
  call: () => Promise<T>,
  expected?: { when: (error: unknown) => boolean; give: E },
): Promise<T | E> {
  try {
    return await temporal.withDeadline(Date.now() + CALL_TIMEOUT_MS, call);
  } catch (error) {
    if (expected?.when(error)) return expected.give;
    throw error instanceof ParleyError ? error : unavailable(error);
  }
}

export const IF_MISSING = { when: isNotFound, give: undefined };

export const IF_STARTED = {
  when: (error: unknown): boolean => error instanceof WorkflowExecutionAlreadyStartedError,
  give: undefined,
};

/** The longest deadline of any call. Only a caller who goes on making new calls reaches it. */
const GIVE_UP_MS = 45_000;

/**
 * Knows which of one `ParleyClient`'s calls to Temporal have not ended. A `Connection` retries a failed call on a timer
 * that nothing cancels, and a retry on a closed connection is an uncaught exception. So closing must wait for them.
 */
export class OpenCalls {
  /** The given client, but for `withDeadline`, through which Parley makes every call. */
  readonly temporal: Client;
  private readonly calls = new Set<Promise<unknown>>();

  constructor(client: Client) {
    const withDeadline: Client['withDeadline'] = (deadline, call) => this.track(client.withDeadline(deadline, call));
    // A worker's `NativeConnection` can be closed at any time, and cannot cancel a long poll.
    const isAtRisk = client.connection instanceof Connection;
    this.temporal = isAtRisk ? Object.assign(Object.create(client) as Client, { withDeadline }) : client;
  }

  async ended(): Promise<void> {
    const giveUpAt = Date.now() + GIVE_UP_MS;
    do {
      await Promise.allSettled(this.calls);
      // A call that has ended can lead to the next, as in a history of several pages.
      await nextTurn();
    } while (this.calls.size > 0 && Date.now() < giveUpAt);
  }

  private track<T>(call: Promise<T>): Promise<T> {
    this.calls.add(call);
    return call.finally(() => this.calls.delete(call));
  }
}
