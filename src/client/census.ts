import { actionFlow } from '../domain/actions/flow';
import { clarificationFlow } from '../domain/clarifications/flow';
import { roomFlow } from '../domain/rooms/flow';
import type { Flow, FlowTypes, Summary } from '../domain/shared/flow';
import { STATUS_ATTRIBUTE } from '../domain/shared/record';
import { timestamp } from '../domain/shared/time';
import { streamFlow } from '../domain/streams/flow';
import { subagentFlow } from '../domain/subagents/flow';
import type { ClientContext } from './shared/context';
import { summaryOf } from './shared/list';
import { isAnyOf, quote } from './shared/visibility';

const FLOWS = [clarificationFlow, actionFlow, roomFlow, streamFlow, subagentFlow] as unknown as Flow<FlowTypes>[];

/** The statuses in which somebody waits. Each costs a call to count. */
const WAITS = [
  [clarificationFlow, 'pending'],
  [actionFlow, 'awaiting_confirmation'],
  [actionFlow, 'reconciling'],
  [actionFlow, 'retryable_failed'],
  [subagentFlow, 'running'],
] as const;

/** The index may show a closed run this late, so each census looks back over the end of the last. */
const OVERLAP_MS = 10_000;
/** After a longer gap between two censuses, older endings go uncounted, so that one census stays a few calls. */
const LONGEST_GAP_MS = 5 * 60_000;

/** A list row with whatever its flow adds to it. */
export type CensusRow = Summary & Record<string, unknown>;

export interface Findings {
  waiting: { flow: string; status: string; count: number }[];
  unknownActions: number;
  /** What has ended since the last census. */
  ended: { flow: string; row: CensusRow }[];
  openStreams: CensusRow[];
}

/** Looks over a whole deployment through Temporal's list index, so that any API process can report on all workers. */
export class Census {
  private lastAt = Date.now();
  /** The closed runs that are still within the overlap, and when they closed. */
  private counted = new Map<string, number>();

  constructor(private readonly context: ClientContext) {}

  async take(): Promise<Findings> {
    const { visibility } = this.context;
    const waiting: Findings['waiting'] = [];
    // One call at a time, so that people's lists get their turns in between.
    for (const [flow, status] of WAITS) {
      waiting.push({
        flow: flow.name,
        status,
        count: await visibility.count(`${this.where(flow, [status])} AND ExecutionStatus = 'Running'`),
      });
    }
    const openStreams: CensusRow[] = [];
    for await (const { summary } of visibility.all(
      `${this.where(streamFlow, ['open', 'detached'])} AND ExecutionStatus = 'Running'`,
    )) {
      if (summary) openStreams.push(summary as unknown as CensusRow);
    }
    for (const status of ['open', 'detached']) {
      waiting.push({ flow: streamFlow.name, status, count: openStreams.filter((row) => row.status === status).length });
    }
    return { waiting, openStreams, unknownActions: await this.countUnknownActions(), ended: await this.findEnded() };
  }

  private where({ workflowType }: { workflowType: string }, statuses: string[]): string {
    return `TaskQueue = ${quote(this.context.taskQueue)} AND WorkflowType = ${quote(workflowType)} AND ${isAnyOf(STATUS_ATTRIBUTE, statuses)}`;
  }

  /** Those that can be resolved now. One that an operator terminated is counted among the endings. */
  private countUnknownActions(): Promise<number> {
    return this.context.visibility.count(
      `${this.where(actionFlow, ['unknown_outcome'])} AND ExecutionStatus = 'Running'`,
    );
  }

  private async findEnded(): Promise<Findings['ended']> {
    const now = Date.now();
    const since = Math.max(this.lastAt - OVERLAP_MS, now - LONGEST_GAP_MS);
    const query = [
      `TaskQueue = ${quote(this.context.taskQueue)}`,
      isAnyOf(
        'WorkflowType',
        FLOWS.map(({ workflowType }) => workflowType),
      ),
      `ExecutionStatus != 'ContinuedAsNew' AND CloseTime >= ${quote(timestamp(since))}`,
    ].join(' AND ');

    const counted = new Map([...this.counted].filter(([, closedAt]) => closedAt >= since));
    const ended: Findings['ended'] = [];
    for await (const row of this.context.visibility.all(query)) {
      const flow = FLOWS.find(({ workflowType }) => workflowType === row.workflowType);
      if (!flow || counted.has(row.runId)) continue;
      counted.set(row.runId, row.closedAt);
      const summary = await summaryOf(this.context, flow, row);
      if (summary) ended.push({ flow: flow.name, row: summary as CensusRow });
    }
    // Only a census that got this far has reported them.
    [this.counted, this.lastAt] = [counted, now];
    return ended;
  }
}
