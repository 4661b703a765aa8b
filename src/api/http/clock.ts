import type { Client } from '@temporalio/client';
import type { FastifyBaseLogger } from 'fastify';
import { rpc } from '../../temporal/rpc';

const TOLERANCE_MS = 3000;
const CHECK_EVERY_MS = 10 * 60_000;

/**
 * The API stamps each request with its own clock, and workflows compare those stamps with Temporal's. Temporal has no
 * call that tells the time, so this looks at the start time that it gave a workflow which the API has just started.
 */
export class ClockCheck {
  private nextCheckAt = 0;

  constructor(
    private readonly temporal: Client,
    private readonly log: FastifyBaseLogger,
  ) {}

  /** Warns if the clocks differ. The workflow was started between `requestedAt` and now. It never rejects. */
  async compare(workflowId: string, requestedAt: number): Promise<void> {
    const now = Date.now();
    if (performance.now() < this.nextCheckAt) return;
    this.nextCheckAt = performance.now() + CHECK_EVERY_MS;
    const handle = this.temporal.workflow.getHandle(workflowId);
    const workflow = await rpc(this.temporal, () => handle.describe()).catch(() => undefined);
    if (!workflow) {
      this.nextCheckAt = 0;
      return;
    }
    const startedAt = workflow.startTime.getTime();
    const [aheadMs, behindMs] = [requestedAt - startedAt, startedAt - now];
    const offMs = Math.max(aheadMs, behindMs);
    if (offMs <= TOLERANCE_MS) return;
    this.log.warn(
      `This machine's clock is about ${Math.round(offMs / 1000)} s ${aheadMs > 0 ? 'ahead of' : 'behind'} Temporal's. ` +
        'Deadlines will be misjudged, and streams may never refresh. Synchronise both clocks, as with NTP.',
    );
  }
}
