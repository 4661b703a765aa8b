import type { Client } from '@temporalio/client';
import type { Flow, FlowTypes } from '../domain/shared/flow';
import type { Address } from '../domain/shared/ids';
import { Watch, type Warn } from './watch';

/** How long the watch of a room or a stream outlives its last user. Its history is long, and is soon needed again. */
const LINGER_MS = 10_000;
/** How long the watch of a new resource is kept for its creator's next requests. */
const AHEAD_S = 3;

interface Shared<T extends FlowTypes> {
  opening: Promise<Watch<T> | undefined>;
  watch?: Watch<T>;
  users: number;
  linger?: NodeJS.Timeout;
}

/** Keeps one watch for each workflow, shared by all who use it. */
export class Watches<T extends FlowTypes> {
  private readonly shared = new Map<string, Shared<T>>();

  constructor(
    private readonly temporal: Client,
    private readonly flow: Flow<T>,
    private readonly warn: Warn = console.warn,
  ) {}

  /** `use` gets undefined if there is no such resource. Giving the id of the latest run saves looking it up. */
  async withWatch<R>(
    address: Address,
    use: (watch: Watch<T> | undefined) => Promise<R>,
    runId = address.runId,
  ): Promise<R> {
    const key = `${address.runId ?? ''}/${address.workflowId}`;
    let entry = this.shared.get(key);
    // A closed workflow may since have been reset.
    if (!entry || entry.watch?.closed) {
      entry = { opening: Watch.open(this.temporal, this.flow, { ...address, runId }, this.warn), users: 0 };
      this.shared.set(key, entry);
    }
    entry.users++;
    clearTimeout(entry.linger);
    try {
      entry.watch = await entry.opening;
      return await use(entry.watch);
    } finally {
      if (--entry.users === 0) this.release(key, entry);
    }
  }

  /** Watches a run that has just started, so that a create and the wait that follows it read the history only once. */
  openAhead(address: Address, runId: string): void {
    const hold = async (watch: Watch<T> | undefined): Promise<void> => watch?.until(() => false, AHEAD_S);
    // If the watch cannot be opened, its other users are given the error.
    this.withWatch(address, hold, runId).catch(() => undefined);
  }

  /** Ends every wait, each with the state that it has. */
  close(): void {
    for (const [key, entry] of this.shared) this.drop(key, entry);
  }

  private release(key: string, entry: Shared<T>): void {
    const lingers = this.flow.continuesAsNew && entry.watch?.closed === false && this.shared.get(key) === entry;
    if (lingers) entry.linger = setTimeout(() => this.drop(key, entry), LINGER_MS).unref();
    else this.drop(key, entry);
  }

  private drop(key: string, entry: Shared<T>): void {
    clearTimeout(entry.linger);
    if (this.shared.get(key) === entry) this.shared.delete(key);
    entry.opening.then(
      (watch) => watch?.stop(),
      () => undefined, // Its users have been given this error.
    );
  }
}
