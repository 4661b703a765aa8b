import { setImmediate as nextTurn } from 'node:timers/promises';
import { Connection, type Client } from '@temporalio/client';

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
