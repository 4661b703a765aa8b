import { setTimeout as pause } from 'node:timers/promises';

/*
 * Temporal allows a namespace 1,200 long polls, and past that every wait in it slows. So a process has a fixed number of
 * seats, and each watch is in one of two states:
 *
 * - Seated: it holds a long poll. A watch that a command is passing through takes the seat of the longest idle one.
 * - Parked: it holds nothing, and looks at its workflow when the journal says that it has changed. Parked watches also
 *   take turns to look unasked, which finds what the journal has not seen, and is all that they have with no journal.
 */

/** A watch, as this file needs it. */
export interface Follower {
  readonly id: string;
  follow(): void;
  park(): void;
  /** Brings a parked watch up to date. */
  look(): Promise<void>;
}

/** Yields the ids of resources as they change, or undefined where it may have missed some. Throws in an outage. */
export type Changes = (signal: AbortSignal) => AsyncIterable<string[] | undefined>;

const DEFAULT_SEATS = 250;
/** Idle watches leave this share of the seats free, so that a command seldom has to take one from them. */
const RESERVED = 0.2;
/** A command holds its seat for no longer, whatever it goes on to wait for. */
const BUSY_MS = 6000;
const TICK_MS = 100;
/** How often parked watches look unasked: in all, and each at most. */
const TURNS = { told: { perS: 20, everyMs: 5000 }, untold: { perS: 100, everyMs: 500 } };
const LOOKS_AT_ONCE = 8;
/** Thousands of waits may time out together, so only some get a last look. Each delays its reply by no more than this. */
const LAST_LOOKS = { perS: 20, withinMs: 1000 };
/** A change may be told while its watch is still opening, so each is remembered this long. */
const NEWS_MS = 10_000;
const OUTAGE_RETRY_MS = 1000;

/** Shares out one process's long polls among its watches. */
export class LongPolls {
  /** The longest idle comes first. */
  private readonly seated = new Set<Follower>();
  /** With the time of each one's last look, the oldest first. */
  private readonly parked = new Map<Follower, number>();
  /** How many commands are passing through each. */
  private readonly busy = new Map<Follower, number>();
  private readonly due = new Set<Follower>();
  private news: { at: number; ids: Set<string> }[] = [];
  private looking = 0;
  private lastLooks = 0;
  private isTold = false;
  /** Set while any watch is parked. */
  private tending?: AbortController;

  constructor(
    private readonly seats = DEFAULT_SEATS,
    private readonly changes?: Changes,
  ) {}

  add(watch: Follower): void {
    if (this.hasIdleSeat()) this.seat(watch);
    else this.park(watch);
  }

  remove(watch: Follower): void {
    for (const each of [this.seated, this.parked, this.busy, this.due]) each.delete(watch);
    this.fillSeats();
  }

  isParked(watch: Follower): boolean {
    return this.parked.has(watch);
  }

  /** Keeps a seat for a watch that is about to change, until the function that this gives is called. */
  expectChange(watch: Follower): () => void {
    if (!this.seated.has(watch) && !this.parked.has(watch)) return () => undefined;
    this.busy.set(watch, (this.busy.get(watch) ?? 0) + 1);
    if (this.seated.delete(watch)) this.seated.add(watch);
    else this.fillSeats();
    let isOver = false;
    const end = (): void => {
      if (isOver) return;
      isOver = true;
      clearTimeout(timer);
      const others = (this.busy.get(watch) ?? 1) - 1;
      if (others > 0) this.busy.set(watch, others);
      else this.busy.delete(watch);
      this.fillSeats();
    };
    const timer = setTimeout(end, BUSY_MS).unref();
    return end;
  }

  /** For a wait that has timed out: a parked watch may have missed a change that nobody has told of. Never throws. */
  async lastLook(watch: Follower): Promise<void> {
    if (!this.parked.has(watch) || this.lastLooks >= LAST_LOOKS.perS) return;
    this.lastLooks++;
    setTimeout(() => this.lastLooks--, 1000).unref();
    await Promise.race([watch.look().catch(() => undefined), pause(LAST_LOOKS.withinMs, undefined, { ref: false })]);
  }

  private hasIdleSeat(): boolean {
    return this.seated.size < Math.ceil(this.seats * (1 - RESERVED));
  }

  private fillSeats(): void {
    if (this.parked.size === 0) return;
    for (const watch of this.busy.keys()) {
      if (!this.parked.has(watch)) continue;
      if (this.seated.size >= this.seats && !this.parkLongestIdle()) return;
      this.seat(watch);
    }
    for (const watch of this.parked.keys()) {
      if (!this.hasIdleSeat()) return;
      this.seat(watch);
    }
  }

  private parkLongestIdle(): boolean {
    for (const watch of this.seated) {
      if (this.busy.has(watch)) continue;
      this.park(watch);
      return true;
    }
    return false;
  }

  private seat(watch: Follower): void {
    this.parked.delete(watch);
    this.due.delete(watch);
    this.seated.add(watch);
    watch.follow();
  }

  private park(watch: Follower): void {
    this.seated.delete(watch);
    this.parked.set(watch, Date.now());
    watch.park();
    if (this.news.some(({ ids }) => ids.has(watch.id))) this.due.add(watch);
    if (!this.tending) void this.tend((this.tending = new AbortController()));
  }

  private async tend(tending: AbortController): Promise<void> {
    if (this.changes) void this.listen(this.changes, tending.signal);
    while (this.parked.size > 0) {
      await pause(TICK_MS, undefined, { ref: false });
      const { perS, everyMs } = this.isTold ? TURNS.told : TURNS.untold;
      for (const [watch, lookedAt] of this.parked) {
        if (this.due.size >= (perS * TICK_MS) / 1000 || lookedAt > Date.now() - everyMs) break;
        this.due.add(watch);
      }
      this.lookAtDue();
    }
    tending.abort();
    [this.tending, this.isTold, this.news] = [undefined, false, []];
  }

  private async listen(changes: Changes, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        for await (const ids of changes(signal)) if (!signal.aborted) this.hear(ids && new Set(ids));
      } catch {
        // The journal reports its own outage.
      }
      if (!signal.aborted) this.isTold = false;
      await pause(OUTAGE_RETRY_MS, undefined, { ref: false });
    }
  }

  private hear(ids: Set<string> | undefined): void {
    this.isTold = true;
    this.news = this.news.filter(({ at }) => at > Date.now() - NEWS_MS);
    if (ids?.size === 0) return;
    if (ids) this.news.push({ at: Date.now(), ids });
    for (const watch of this.parked.keys()) if (ids?.has(watch.id) ?? true) this.due.add(watch);
    this.lookAtDue();
  }

  private lookAtDue(): void {
    for (const watch of this.due) {
      if (this.looking >= LOOKS_AT_ONCE) return;
      this.due.delete(watch);
      this.parked.delete(watch);
      this.parked.set(watch, Date.now());
      this.looking++;
      void this.look(watch);
    }
  }

  /** A look that fails is owed again at the next tick, since the journal tells each change only once. */
  private async look(watch: Follower): Promise<void> {
    try {
      await watch.look();
    } catch {
      await pause(TICK_MS, undefined, { ref: false });
      if (this.parked.has(watch)) this.due.add(watch);
    }
    this.looking--;
    this.lookAtDue();
  }
}
