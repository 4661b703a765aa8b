import { millisOf, type HistoryEvent } from './history';

/** With fewer commands under way than this, a process is not short of CPU time. */
const CROWD = 6;
const LONGEST_LULL_MS = 250;
/** How much of the mean one task makes up. */
const WEIGHT = 0.1;

/**
 * A long poll returns when a workflow task is scheduled, when it starts and when it ends, and only the last tells
 * anything. So in a busy process, a watch that has seen the first waits as long as tasks have been taking.
 */
export class Pace {
  private meanTaskMs = 0;

  constructor(private readonly commandsUnderWay: () => number) {}

  /** Notes a task that has ended. */
  took(scheduled: HistoryEvent, completed: HistoryEvent): void {
    const ms = Math.min(millisOf(completed.eventTime) - millisOf(scheduled.eventTime), LONGEST_LULL_MS);
    this.meanTaskMs += (ms - this.meanTaskMs) * WEIGHT;
  }

  get lullMs(): number {
    return this.commandsUnderWay() < CROWD ? 0 : this.meanTaskMs;
  }
}
