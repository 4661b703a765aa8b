import { CancellationScope, sleep } from '@temporalio/workflow';
import type { Alarm } from '../../domain/shared/flow';

/** A workflow's time, and the one timer that wakes it for its next alarm. */
export class Clock {
  private timer?: { at: number; scope: CancellationScope };
  private lastFired = 0;

  /** Never earlier than a timer that has fired, although the server's hosts may disagree by a little. */
  now(): number {
    return Math.max(Date.now(), this.lastFired);
  }

  isDue(alarm: Alarm | undefined): boolean {
    return alarm !== undefined && alarm.at <= this.now();
  }

  set(alarm: Alarm | undefined): void {
    if (alarm?.at === this.timer?.at) return;
    this.timer?.scope.cancel();
    this.timer = undefined;
    if (!alarm || this.isDue(alarm)) return;
    const scope = new CancellationScope();
    this.timer = { at: alarm.at, scope };
    scope
      .run(() => sleep(Math.ceil(alarm.at - Date.now()), { summary: alarm.label }))
      .then(
        () => (this.lastFired = Math.max(this.lastFired, alarm.at)),
        () => undefined, // Cancelled, for another alarm or none.
      );
  }
}
