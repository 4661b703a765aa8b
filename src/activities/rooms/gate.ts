import { contextOf } from '../../client/parley-client';
import { poolSizeOf } from '../../config';
import { ParleyError } from '../../domain/shared/errors';
import type { Database, Store } from '../../store';
import type { ServiceContext } from '../worker/service';

/** A database that has answered no call for this long is taken to be stalled. */
const STALL_MS = 1500;
const CHECK_MS = 100;
/** How many of the pool's connections are left to the journal while rooms are busy. */
const SPARE_CONNECTIONS = 2;

function stalled(): ParleyError {
  return new ParleyError({ code: 'unavailable', message: "The rooms' database is not answering. Trying again later." });
}

/**
 * Keeps a stalled database from using up a worker. A call that waits for the database holds one of the worker's slots,
 * which questions and actions need too. So only a few calls may wait, and the rest fail at once for Temporal to retry.
 */
export class DatabaseGate {
  private calls = 0;
  private readonly queue = new Set<() => void>();
  /** When the database last answered, or when the first call came after an idle time. */
  private progressAt = 0;

  constructor(
    private readonly database: Pick<Database, 'use'>,
    private readonly maxCalls: number,
  ) {}

  async use<T>(work: (store: Store) => Promise<T>): Promise<T> {
    await this.enter();
    try {
      const result = await this.database.use(work);
      this.progressAt = performance.now();
      return result;
    } finally {
      this.leave();
    }
  }

  /**
   * For a local activity, which also holds up its workflow task. Rejects at a stall, although `work` may yet succeed.
   */
  useBriefly<T>(work: (store: Store) => Promise<T>): Promise<T> {
    return this.unlessStalled(this.use(work), performance.now());
  }

  private async enter(): Promise<void> {
    if (this.calls === 0) this.progressAt = performance.now();
    if (this.calls < this.maxCalls) return void this.calls++;
    if (this.isStalled(0)) throw stalled();
    let admit = (): void => undefined;
    const admitted = new Promise<void>((resolve) => this.queue.add((admit = resolve)));
    await this.unlessStalled(admitted, 0, () => this.queue.delete(admit));
  }

  /** Gives this call's place to the next one in the queue, if there is any. */
  private leave(): void {
    const [next] = this.queue;
    if (!next) return void this.calls--;
    this.queue.delete(next);
    next();
  }

  private isStalled(since: number): boolean {
    return performance.now() - Math.max(this.progressAt, since) > STALL_MS;
  }

  private unlessStalled<T>(promise: Promise<T>, since: number, onStall?: () => void): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = setInterval(() => {
        if (!this.isStalled(since)) return;
        clearInterval(timer);
        onStall?.();
        reject(stalled());
      }, CHECK_MS);
      promise.finally(() => clearInterval(timer)).then(resolve, reject);
    });
  }
}

export function gateOf({ config, parley }: ServiceContext): DatabaseGate {
  const maxCalls = Math.max(poolSizeOf(config) - SPARE_CONNECTIONS, 1);
  return new DatabaseGate({ use: (work) => contextOf(parley()).database.use(work) }, maxCalls);
}
