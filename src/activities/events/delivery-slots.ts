/** A receiver that comes back hears within this long, however long it was away. */
export const LONGEST_BACKOFF_S = 60;
/** With the delivery's own time, this stays within the activity's timeout. */
const LONGEST_WAIT_MS = 4000;
/** How long a delivery is assumed to take before any has been timed, and again after a failure. */
export const ASSUMED_MS = 1000;

/**
 * Limits how many deliveries one receiver has under way in this worker. As many again may wait for a slot, which keeps
 * the slots full. The rest are told when to come back, spread out by how long deliveries have been taking.
 */
export class DeliverySlots {
  private inUse = 0;
  private readonly waiting = new Set<() => void>();
  private meanMs = ASSUMED_MS;
  /** The latest time at which a delivery has been told to come back. */
  private bookedUntil = 0;
  private pausedUntil = 0;

  constructor(private readonly size: number) {}

  /** True if a delivery would begin at once and, going by the latest ones, succeed in less than `ms`. */
  isQuickerThan(ms: number): boolean {
    return this.meanMs < ms && this.inUse < this.size && Date.now() >= this.pausedUntil;
  }

  /** Runs `deliver` in a slot. If there is none, gives the milliseconds after which to try again. */
  async use(deliver: () => Promise<unknown>): Promise<{ retryInMs: number } | undefined> {
    if (Date.now() < this.pausedUntil || !(await this.acquire())) return { retryInMs: this.book() };
    const startedAt = Date.now();
    try {
      if (startedAt < this.pausedUntil) return { retryInMs: this.book() };
      await deliver();
      this.meanMs += (Date.now() - startedAt - this.meanMs) / 4;
      return undefined;
    } catch (error) {
      this.meanMs = Math.max(this.meanMs, ASSUMED_MS);
      throw error;
    } finally {
      this.release();
    }
  }

  /** Holds back every delivery, as the receiver has asked. */
  pause(ms: number): void {
    this.pausedUntil = Math.max(this.pausedUntil, Date.now() + ms);
  }

  private async acquire(): Promise<boolean> {
    if (this.inUse < this.size) {
      this.inUse++;
      return true;
    }
    if (this.waiting.size >= this.size) return false;
    return new Promise((resolve) => {
      const finish = (acquired: boolean): void => {
        clearTimeout(timer);
        this.waiting.delete(handOver);
        resolve(acquired);
      };
      const handOver = (): void => finish(true);
      const timer = setTimeout(finish, LONGEST_WAIT_MS, false);
      this.waiting.add(handOver);
    });
  }

  private release(): void {
    const [next] = this.waiting;
    if (next) next();
    else this.inUse--;
  }

  private book(): number {
    const now = Date.now();
    const from = Math.max(now + this.meanMs, this.pausedUntil);
    const turn = Math.max(this.bookedUntil, from) + this.meanMs / this.size;
    this.bookedUntil = Math.min(turn, Math.max(now, this.pausedUntil) + LONGEST_BACKOFF_S * 1000);
    return Math.max(Math.ceil(this.bookedUntil - now), 1);
  }
}
