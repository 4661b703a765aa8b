import { setTimeout as wait } from 'node:timers/promises';
import { ApplicationFailure, log } from '@temporalio/activity';
import { withinDeadline } from '../../config/deadline';
import { holdOn, READ_IS_GOOD_MS, type ActivePause, type Hold } from '../../domain/actions/pauses';
import { causeOf } from '../../domain/shared/failures';
import { Read, SHARED_MS } from '../../temporal/pauses';

/** How long a worker tries to find out, before it holds the action. */
const PATIENCE_MS = { least: 1000, most: 5000 };
/** A held action looks again after a tenth of the time that it has been held, within these bounds. */
const LOOK_AGAIN_MS = { least: 1000, most: 20_000 };
/** A worker lets 20 held actions go a second. No more than a second's worth wait in it, since each takes a slot. */
const PACE = { gapMs: 50, queuedMs: 1000 };

const clamp = (value: number, { least, most }: typeof PATIENCE_MS): number => Math.min(Math.max(value, least), most);

/** What one worker knows of the pauses. */
export class PauseGate {
  private latest?: Read<ActivePause[]>;
  private nextReleaseAt = 0;

  constructor(private readonly read: () => Promise<ActivePause[]>) {}

  /** Undefined if an attempt may begin. Await nothing between this and the call to the host. Never throws. */
  async check(code: string, deadline = Infinity): Promise<Hold | undefined> {
    const giveUpAt = Date.now() + clamp(deadline - Date.now(), PATIENCE_MS);
    const earlier = this.latest;
    let read = this.shared();
    try {
      for (;;) {
        const { result } = read;
        const hold = holdOn(await withinDeadline(giveUpAt, () => result), code);
        // A pause in a read from before this call may have ended since.
        if (hold ? read !== earlier : read.ageMs < READ_IS_GOOD_MS) return hold;
        read = this.fresh();
      }
    } catch (error) {
      this.latest = undefined;
      log.warn('The pauses could not be read, so an action is held', { code, cause: causeOf(error) });
      return { id: null };
    }
  }

  /**
   * Returns once the action may go on, or is held for another reason than `by`. Until then it throws, so that Temporal
   * does the waiting: an activity's retries add nothing to a history, and hold no slot.
   */
  async awaitChange(code: string, by: Hold, heldForMs: number): Promise<void> {
    const nextRetryDelay = Math.round(clamp(heldForMs / 10, LOOK_AGAIN_MS) * (1 + Math.random() / 2));
    const later = (message: string): ApplicationFailure =>
      ApplicationFailure.create({ message, type: 'held', nextRetryDelay, category: 'BENIGN' });
    const pauses = await this.shared().result.catch(() => undefined);
    if (!pauses) throw later('The pauses could not be read');
    const hold = holdOn(pauses, code);
    if (hold?.id === by.id) throw later(`Held by the pause ${by.id}`);
    const queuedMs = Math.max(this.nextReleaseAt - performance.now(), 0);
    if (queuedMs > PACE.queuedMs) throw later('The pause has ended, and other held actions go first');
    this.nextReleaseAt = performance.now() + queuedMs + PACE.gapMs;
    await wait(queuedMs);
  }

  private shared(): Read<ActivePause[]> {
    return this.latest && this.latest.ageMs < SHARED_MS ? this.latest : this.fresh();
  }

  private fresh(): Read<ActivePause[]> {
    return (this.latest = new Read(this.read));
  }
}
