import { setTimeout as pause } from 'node:timers/promises';
import { VERDICT_WAIT_S } from '../../domain/shared/commands';
import { resourceId } from '../../domain/shared/ids';
import { STATUS_ATTRIBUTE } from '../../domain/shared/record';
import type { Broadcast } from '../../domain/shared/broadcast';
import { timestamp } from '../../domain/shared/time';
import type { BaseContext } from '../context';
import { flowOfType } from '../flows';
import { deliverForCaller, reachedBy } from '../broadcast';
import type { Addressee, Delivery, BroadcastOrder, BroadcastRun, Reached } from '../broadcast';
import { inSessions, isAnyOf, quote } from './query';
import { isLaterRun, type IndexRow, type Visibility } from './visibility';

const BETWEEN_PASSES_MS = 200;

export interface Pass {
  found: Addressee[];
  /** True if the index already shows the broadcast's own workflow, and so most likely all that came before it. */
  current: boolean;
}

function beganAt(row: IndexRow): number {
  return row.summary && isLaterRun(row) ? Date.parse(row.summary.created_at) : row.startedAt;
}

/** One pass over the list index. With `outcome`, it also finds what has reached that status since the broadcast began. */
export async function findAddressees(
  visibility: Visibility,
  taskQueue: string,
  { targets, sessionId, where = {}, outcome }: Broadcast & { outcome?: string },
  run: BroadcastRun,
): Promise<Pass> {
  const kinds = targets.map(({ workflowType, statuses }) => {
    const wanted = outcome === undefined ? statuses : [...statuses, outcome];
    return `(WorkflowType = ${quote(workflowType)} AND ${isAnyOf(STATUS_ATTRIBUTE, wanted)})`;
  });
  const closedSince = outcome === undefined ? '' : ` OR CloseTime >= ${quote(timestamp(run.at))}`;
  const terms = [
    `(ExecutionStatus = 'Running'${closedSince})`,
    `TaskQueue = ${quote(taskQueue)}`,
    `(${kinds.join(' OR ')})`,
    ...(sessionId === undefined ? [] : [inSessions([sessionId])]),
  ];

  const rows: IndexRow[] = [];
  for await (const row of visibility.all(`WorkflowId = ${quote(run.id)} OR (${terms.join(' AND ')})`)) rows.push(row);

  const wanted = Object.entries({ ...where, ...(sessionId !== undefined && { session_id: sessionId }) });
  const found = rows.flatMap((row): Addressee[] => {
    const fields: Record<string, unknown> = { ...row.summary };
    const target = targets.find(({ workflowType }) => workflowType === row.workflowType);
    const flow = flowOfType(row.workflowType);
    const matches = wanted.every(([field, value]) => fields[field] === value);
    if (!target || !flow || !matches || (flow.continuesAsNew && beganAt(row) > run.at)) return [];
    const { workflowId, runId } = row;
    const id = row.summary?.id ?? resourceId(flow, workflowId, runId);
    return [{ id, flow, target, address: { workflowId, runId: flow.idNamesRun ? runId : undefined } }];
  });
  return { found, current: rows.some(({ workflowId }) => workflowId === run.id) };
}

/** Broadcasts by the list index. The index lags, so this passes over it until it has caught up. */
export async function broadcastByIndex(
  context: BaseContext & { visibility: Visibility },
  order: BroadcastOrder,
  run: BroadcastRun,
): Promise<Reached> {
  const { temporal, taskQueue, visibility } = context;
  const giveUpAt = Date.now() + VERDICT_WAIT_S * 1000;
  const addressees = new Map<string, Addressee>();
  const deliveries: Delivery[] = [];
  let currentPasses = 0;
  for (let passes = 0; currentPasses < 2 && (passes < 2 || Date.now() < giveUpAt); passes++) {
    if (passes > 0) await pause(BETWEEN_PASSES_MS);
    // The workflow has started and will do the job, so a list that fails is no refusal.
    const pass = await findAddressees(visibility, taskQueue, order, run).catch(() => undefined);
    if (pass?.current) currentPasses++;
    const fresh = (pass?.found ?? []).filter(({ id }) => !addressees.has(id));
    for (const addressee of fresh) addressees.set(addressee.id, addressee);
    deliveries.push(...(await deliverForCaller(temporal, run, fresh)));
  }
  const reached = reachedBy([...addressees.values()], deliveries);
  return currentPasses > 0 ? reached : { ...reached, status: 202 };
}
