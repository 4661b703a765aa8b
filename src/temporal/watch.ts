import { setTimeout as pause } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { causeOf } from '../domain/shared/failures';
import type { Flow, FlowTypes } from '../domain/shared/flow';
import type { Address } from '../domain/shared/ids';
import { LONGEST_TIMER_MS } from '../domain/shared/time';
import { describeRun, fetchPage, skipsEvents, type Page } from './history';
import type { Follower, LongPolls } from './long-polls';
import type { Reading } from './reading';
import { catchUp, readPlainly, type Tail } from './tail';

/** Temporal answers an idle long poll after 20 s, so one that takes this long has lost its connection. */
const POLL_TIMEOUT_MS = 45_000;
/** The most batches of events in a reply. It is small, so that most bursts of large commands fit. */
const POLL_SIZE = 12;
/** A run that has been given this much may have a reply that is too large for the connection. */
const HEAVY_BYTES = 2 ** 18;
/** For a poll whose silence may be false. A reply that is too large is retried until the call's deadline. */
const SHORT_POLL_MS = 4000;
const RECONNECT_MS = 500;
/** A single failure is usually a lost connection. Several in a row are logged, and then about once a minute. */
const WARN_AFTER = 3;
const WARN_EVERY = 120;
/** When Temporal grants no long poll, the history is read again this often. Every `times` reads, a long poll is tried. */
const REREAD = { everyMs: 1000, times: 15 };

export type Warn = (message: string, fields: object) => void;

/** A resource kept up to date, for any number of waiters: by one long poll on its history, or by looks while it is parked. */
export class Watch<T extends FlowTypes> implements Follower {
  /** The signals on their way to the workflow from this process, which the history may not show yet. */
  readonly sending = { signals: 0, bytes: 0 };
  /** True once the workflow has closed and nothing follows it. */
  closed: boolean;
  stopped = false;
  private rereads = 0;
  private wasPageFull = false;
  private readonly waiters = new Set<() => void>();
  /** One for each poll, since Temporal's client never removes its listener from a signal. */
  private polling?: AbortController;
  /** Names the present spell of following. Absent while the watch is parked. */
  private spell?: symbol;
  /** Spells and looks take turns, since each moves the one `tail`. */
  private latest: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly temporal: Client,
    private readonly flow: Flow<T>,
    private tail: Tail<T>,
    private readonly warn: Warn,
  ) {
    this.closed = tail.reading.ending !== undefined;
  }

  /** The watch begins parked. */
  static async open<T extends FlowTypes>(
    temporal: Client,
    flow: Flow<T>,
    at: Address,
    warn: Warn,
  ): Promise<Watch<T> | undefined> {
    const tail = await catchUp(temporal, flow, at);
    return tail && new Watch(temporal, flow, tail, warn);
  }

  get id(): string {
    return this.resource.id;
  }

  get reading(): Reading<T> {
    return this.tail.reading;
  }

  get resource(): T['resource'] {
    return this.tail.reading.current;
  }

  /** Resolves when `reached` holds, the workflow closes, the watch stops or `seconds` have passed. */
  async until(reached: (resource: T['resource']) => boolean, seconds: number, signal?: AbortSignal): Promise<void> {
    const over = (): boolean => this.closed || this.stopped || reached(this.resource);
    if (seconds > 0 && !over() && !signal?.aborted) {
      await new Promise<void>((resolve) => {
        const wake = (): void => void (over() && done());
        const done = (): void => {
          clearTimeout(timer);
          this.waiters.delete(wake);
          signal?.removeEventListener('abort', done);
          resolve();
        };
        const timer = setTimeout(done, Math.min(seconds * 1000, LONGEST_TIMER_MS));
        this.waiters.add(wake);
        signal?.addEventListener('abort', done);
      });
    }
    signal?.throwIfAborted();
  }

  follow(): void {
    const spell = (this.spell = Symbol());
    this.latest = this.latest.then(() => this.keepUp(() => this.spell === spell));
  }

  park(): void {
    this.spell = undefined;
    this.polling?.abort();
  }

  look(): Promise<void> {
    if (this.spell) return Promise.resolve();
    const looked = this.latest.then(async () => {
      if (this.closed || this.stopped) return;
      if (await this.isBehind()) await this.moveTo(this.reading.address);
      this.wake();
    });
    this.latest = looked.catch(() => undefined);
    return looked;
  }

  stop(): void {
    this.stopped = true;
    this.park();
    this.wake();
  }

  private wake(): void {
    for (const waiter of this.waiters) waiter();
  }

  /** While Temporal is away, waiters keep the last state that was read, and their own time limits. */
  private async keepUp(isSeated: () => boolean): Promise<void> {
    let failures = 0;
    while (!this.closed && !this.stopped && isSeated()) {
      try {
        if (failures > 0) await this.moveTo(this.reading.address);
        else await (this.tail.next ? this.poll() : this.reread());
        failures = 0;
        this.wake();
      } catch (error) {
        if (!isSeated()) return;
        if (++failures % WARN_EVERY === WARN_AFTER) {
          const fields = { resource: this.resource.id, failures, cause: causeOf(error) };
          this.warn('A resource cannot be followed, so its waiters hear of no change', fields);
        }
        await pause(RECONNECT_MS, undefined, { ref: false });
      }
    }
  }

  private async poll(): Promise<void> {
    const { temporal, tail, wasPageFull } = this;
    const { address, load } = tail.reading;
    const withinMs = wasPageFull || load.bytes > HEAVY_BYTES ? SHORT_POLL_MS : POLL_TIMEOUT_MS;
    const request = { next: tail.next, size: POLL_SIZE, withinMs, wait: true };
    const { signal } = (this.polling = new AbortController());
    // Temporal's client cannot abort a call that it is retrying.
    const page = await new Promise<Page>((resolve, reject) => {
      signal.addEventListener('abort', () => reject(signal.reason as Error));
      temporal.withAbortSignal(signal, () => fetchPage(temporal, address, request)).then(resolve, reject);
    });
    this.wasPageFull = page.events.length >= POLL_SIZE;
    // A Reset terminates the old run. Reading afresh finds the new one, so that no waiter takes that for the outcome.
    const isTerminated = page.events.some((event) => event.workflowExecutionTerminatedEventAttributes);
    if (isTerminated || skipsEvents(load.events, page)) return this.moveTo(address);
    // Events that were skipped at the end of a full page show only as silence.
    if (wasPageFull && page.events.length === 0 && (await this.isBehind())) return this.moveTo(address);
    for (const event of page.events) await tail.reading.take(event);
    tail.next = page.next;
    if (page.next) return;
    if (!tail.reading.ending) return this.moveTo(address);
    this.wake();
    const successor = await tail.reading.successor();
    if (successor) await this.moveTo(successor);
    else this.closed = true;
  }

  private async isBehind(): Promise<boolean> {
    const { address, load } = this.reading;
    return (await describeRun(this.temporal, address))?.historyLength !== load.events;
  }

  private async reread(): Promise<void> {
    await pause(REREAD.everyMs);
    if (!this.stopped)
      await this.moveTo(this.reading.address, ++this.rereads % REREAD.times === 0 ? catchUp : readPlainly);
  }

  private async moveTo(address: Address, read = catchUp): Promise<void> {
    const tail = await read(this.temporal, this.flow, address);
    this.tail = tail ?? this.tail;
    this.closed = !tail || tail.reading.ending !== undefined;
  }
}

/**
 * How long a watch outlives its last user, if it is parked or its history is long. Its user will soon ask again, and
 * that then costs Temporal no read.
 */
const LINGER_MS = 10_000;
/** How long the watch of a new resource is kept for its creator's next requests. */
const AHEAD_S = 3;

const keyOf = ({ runId = '', workflowId }: Address): string => `${runId}/${workflowId}`;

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
    private readonly polls: LongPolls,
    private readonly warn: Warn,
  ) {}

  /**
   * `use` gets undefined if there is no such resource. Unless it `onlyWaits`, it gets a watch that is up to date and
   * seated. Giving the id of the latest run saves looking it up.
   */
  async withWatch<R>(
    address: Address,
    use: (watch: Watch<T> | undefined) => Promise<R>,
    { onlyWaits = false, runId = address.runId } = {},
  ): Promise<R> {
    const key = keyOf(address);
    let entry = this.shared.get(key);
    // A closed workflow may since have been reset.
    if (!entry || entry.watch?.closed) {
      entry = { opening: this.open({ ...address, runId }), users: 0 };
      this.shared.set(key, entry);
    }
    entry.users++;
    clearTimeout(entry.linger);
    let endBusy;
    try {
      if (!onlyWaits) await entry.watch?.look();
      entry.watch = await entry.opening;
      if (!onlyWaits && entry.watch) endBusy = this.polls.expectChange(entry.watch);
      return await use(entry.watch);
    } finally {
      endBusy?.();
      if (--entry.users === 0) this.release(key, entry);
    }
  }

  /** Watches a run that has just started, so that a create and the wait that follows it read the history only once. */
  openAhead(address: Address, runId: string): void {
    const hold = async (watch: Watch<T> | undefined): Promise<void> => {
      // It takes a seat, and gives way to commands.
      if (watch) this.polls.expectChange(watch)();
      await watch?.until(() => false, AHEAD_S);
    };
    // If the watch cannot be opened, its other users are given the error.
    this.withWatch(address, hold, { onlyWaits: true, runId }).catch(() => undefined);
  }

  /** The next user gets a new watch. The present one goes on for those who have it. */
  retire(address: Address): void {
    this.shared.delete(keyOf(address));
  }

  /** Ends every wait, each with the state that it has. */
  close(): void {
    for (const [key, entry] of this.shared) this.drop(key, entry);
  }

  private async open(address: Address): Promise<Watch<T> | undefined> {
    const watch = await Watch.open(this.temporal, this.flow, address, this.warn);
    if (watch && !watch.closed) this.polls.add(watch);
    return watch;
  }

  private release(key: string, entry: Shared<T>): void {
    const { watch } = entry;
    const isWorthKeeping = watch && !watch.closed && (this.flow.continuesAsNew || this.polls.isParked(watch));
    const lingers = isWorthKeeping && this.shared.get(key) === entry;
    if (lingers) entry.linger = setTimeout(() => this.drop(key, entry), LINGER_MS).unref();
    else this.drop(key, entry);
  }

  private drop(key: string, entry: Shared<T>): void {
    clearTimeout(entry.linger);
    if (this.shared.get(key) === entry) this.shared.delete(key);
    entry.opening.then(
      (watch) => {
        watch?.stop();
        if (watch) this.polls.remove(watch);
      },
      () => undefined, // Its users have been given this error.
    );
  }
}
