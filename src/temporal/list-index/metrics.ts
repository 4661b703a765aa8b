import { STATUS_ATTRIBUTE } from '../../domain/shared/record';
import { timestamp } from '../../domain/shared/time';
import type { BaseContext } from '../context';
import { flowNamed, flowOfType, FLOWS } from '../flows';
import { LONGEST_GAP_MS, OPEN_STREAM_STATUSES, WAITS, type MetricsRow, type MetricsSnapshot } from '../metrics';
import { summaryOf } from './list';
import { isAnyOf, quote } from './query';
import type { Visibility } from './visibility';

/** The index may show a closed run this late, so each snapshot looks back over the end of the last. */
const OVERLAP_MS = 10_000;

/** Takes the metrics from Temporal's list index. */
export class IndexMetrics {
  private lastAt = Date.now();
  /** The closed runs that are still within the overlap, and when they closed. */
  private counted = new Map<string, number>();

  constructor(
    private readonly context: BaseContext,
    private readonly visibility: Visibility,
  ) {}

  async snapshot(): Promise<MetricsSnapshot> {
    return { ...(await this.openWork()), ended: await this.findEnded() };
  }

  async openWork(): Promise<Omit<MetricsSnapshot, 'ended'>> {
    const { visibility } = this;
    const waiting: MetricsSnapshot['waiting'] = [];
    // One call at a time, so that people's lists get their turns in between.
    for (const [flow, status] of WAITS) {
      waiting.push({ flow, status, count: await visibility.count(this.running(flow, [status])) });
    }
    const openStreams: MetricsRow[] = [];
    for await (const { summary } of visibility.all(this.running('stream', OPEN_STREAM_STATUSES))) {
      if (summary) openStreams.push(summary as unknown as MetricsRow);
    }
    for (const status of OPEN_STREAM_STATUSES) {
      waiting.push({ flow: 'stream', status, count: openStreams.filter((row) => row.status === status).length });
    }
    // An action that an operator terminated is counted among the endings instead.
    const unknownActions = await visibility.count(this.running('action', ['unknown_outcome']));
    return { waiting, openStreams, unknownActions };
  }

  private running(flow: string, statuses: string[]): string {
    return [
      `TaskQueue = ${quote(this.context.taskQueue)}`,
      `WorkflowType = ${quote(flowNamed(flow).workflowType)}`,
      isAnyOf(STATUS_ATTRIBUTE, statuses),
      `ExecutionStatus = 'Running'`,
    ].join(' AND ');
  }

  private async findEnded(): Promise<MetricsSnapshot['ended']> {
    const now = Date.now();
    const since = Math.max(this.lastAt - OVERLAP_MS, now - LONGEST_GAP_MS);
    const types = FLOWS.map(({ workflowType }) => workflowType);
    const query = [
      `TaskQueue = ${quote(this.context.taskQueue)}`,
      isAnyOf('WorkflowType', types),
      `ExecutionStatus != 'ContinuedAsNew' AND CloseTime >= ${quote(timestamp(since))}`,
    ].join(' AND ');

    const counted = new Map([...this.counted].filter(([, closedAt]) => closedAt >= since));
    const ended: MetricsSnapshot['ended'] = [];
    for await (const row of this.visibility.all(query)) {
      const flow = flowOfType(row.workflowType);
      if (!flow || counted.has(row.runId)) continue;
      counted.set(row.runId, row.closedAt);
      const summary = await summaryOf(this.context, flow, row);
      if (summary) ended.push({ flow: flow.name, row: summary as MetricsRow });
    }
    // Stored last, so that after a failed snapshot the next one counts the same endings.
    [this.counted, this.lastAt] = [counted, now];
    return ended;
  }
}
