import { setTimeout as pause } from 'node:timers/promises';
import type { Duration } from '@temporalio/common';
import { MARK_WORKFLOW } from '../domain/shared/registers';
import { timestamp } from '../domain/shared/time';
import type { BaseContext } from './context';
import { hash } from './hash';
import type { Visibility } from './list-index/visibility';
import { IF_MISSING, IF_STARTED, rpc } from './rpc';

/*
 * A mark says when something last happened that forbids decisions: a session's cancel, a revocation, an erasure or a
 * key's use. It is a workflow that waits to start, so it can be set and read with no worker and no database, and its
 * time is Temporal's own. An erasure leaves it, so it names no person and holds no text.
 */

const KINDS = {
  // It outlasts the longest grant, which it ends.
  cancel: { lasts: '31 days', summary: "Parley: a session's last cancel. Leave it open, or its grants come back" },
  revocation: { lasts: '3650 days', summary: 'Parley: a revocation. Leave it open, or revoked tokens come back' },
  erasure: { lasts: '365 days', summary: 'Parley: an erased resource. Leave it open, or its key can be used again' },
  key: { lasts: '365 days', summary: 'Parley: a used key. Leave it open, or an outage can let it pay again' },
  ref: { lasts: '365 days', summary: "Parley: a pending action's ref. Leave it open, or webhooks cannot find it" },
  end: { lasts: '365 days', summary: 'Parley: an ended grant or pause. Leave it open, or that can come back' },
  ledger: { lasts: '3650 days', summary: 'Parley: a limit in use. Leave it open, or a new database frees its budgets' },
  probe: { lasts: '1 hour', summary: "Parley: a look at how late Temporal's index is. It needs nothing" },
  signOut: { lasts: '31 days', summary: 'Parley: a sign-out. Leave it open, or the login comes back' },
  start: { lasts: '7 days', summary: 'Parley: a start that was called off. It needs nothing' },
  move: { lasts: '3650 days', summary: "Parley: a group's new id. Leave it open, or the group loses its session" },
} satisfies Record<string, { lasts: Duration; summary: string }>;

type Kind = keyof typeof KINDS;

export interface Mark {
  at: number;
  /** The id of a workflow that has the details, or the name that a group keeps. */
  details?: string;
}

const workflowIdOf = (taskQueue: string, kind: Kind, about: string): string => `mark_${hash(taskQueue, kind, about)}`;

/** Replaces the earlier mark in one step, so a mark's time only rises. */
export async function setMark(context: BaseContext, kind: Kind, about: string, details?: string): Promise<void> {
  const { temporal, taskQueue } = context;
  await rpc(temporal, () =>
    temporal.workflow.start(MARK_WORKFLOW, {
      workflowId: workflowIdOf(taskQueue, kind, about),
      taskQueue,
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
      startDelay: KINDS[kind].lasts,
      memo: details === undefined ? undefined : { details },
      staticSummary: KINDS[kind].summary,
    }),
  );
}

export async function readMark(
  { temporal, taskQueue }: BaseContext,
  kind: Kind,
  about: string,
): Promise<Mark | undefined> {
  const handle = temporal.workflow.getHandle(workflowIdOf(taskQueue, kind, about));
  const found = await rpc(temporal, () => handle.describe(), IF_MISSING);
  return found && { at: found.startTime.getTime(), details: found.memo?.details as string | undefined };
}

/** Temporal's shards reach the index each at their own pace. */
const INDEX_WAIT = { looks: 120, gapMs: 250, othersMs: 1000 };

/** Waits until Temporal's index shows a workflow that starts now, and so those that have started before. */
export async function awaitIndex(context: BaseContext, visibility: Visibility): Promise<void> {
  await setMark(context, 'probe', '');
  const since = timestamp(((await readMark(context, 'probe', ''))?.at ?? Date.now()) - 1);
  const query = `WorkflowId = '${workflowIdOf(context.taskQueue, 'probe', '')}' AND StartTime >= '${since}'`;
  for (let look = 1; (await visibility.count(query)) === 0; look++) {
    if (look === INDEX_WAIT.looks) throw new Error("Temporal's list index is far behind");
    await pause(INDEX_WAIT.gapMs);
  }
  await pause(INDEX_WAIT.othersMs);
}

/** False if a workflow has, or has had, that id. */
async function markOnce(context: BaseContext, kind: Kind, workflowId: string, details?: string): Promise<boolean> {
  const { temporal, taskQueue } = context;
  const start = (): Promise<unknown> =>
    temporal.workflow.start(MARK_WORKFLOW, {
      workflowId,
      taskQueue,
      workflowIdReusePolicy: kind === 'start' ? 'REJECT_DUPLICATE' : 'ALLOW_DUPLICATE',
      startDelay: KINDS[kind].lasts,
      memo: details === undefined ? undefined : { details },
      staticSummary: KINDS[kind].summary,
    });
  return (await rpc(temporal, start, IF_STARTED)) !== undefined;
}

/** Takes a workflow's id unless it has started, so that a start which is still on its way fails. */
export async function callOff(context: BaseContext, workflowId: string): Promise<void> {
  await markOnce(context, 'start', workflowId);
}

/** The first action with a ref is found at once. Any others that share it are found once Temporal's index has them. */
export async function markRef(context: BaseContext, ref: string, actionId: string): Promise<void> {
  const first = workflowIdOf(context.taskQueue, 'ref', ref);
  if (!(await markOnce(context, 'ref', first, actionId))) await markOnce(context, 'ref', `${first}_${actionId}`);
}

/** The ids of the actions that have had this ref. */
export async function readRef(context: BaseContext, visibility: Visibility, ref: string): Promise<string[]> {
  const prefix = `${workflowIdOf(context.taskQueue, 'ref', ref)}_`;
  const first = (await readMark(context, 'ref', ref))?.details;
  const ids = new Set(first === undefined ? [] : [first]);
  for await (const runs of visibility.runs(`WorkflowId STARTS_WITH '${prefix}'`))
    for (const { workflowId } of runs) ids.add(workflowId.slice(prefix.length));
  return [...ids];
}
