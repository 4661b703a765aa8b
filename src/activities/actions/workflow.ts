import { activityInfo, ApplicationFailure, getClient, log } from '@temporalio/activity';
import {
  ServiceError,
  WorkflowFailedError,
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowHandle,
} from '@temporalio/client';
import { ApplicationFailureCategory, optionalTsToMs } from '@temporalio/common';
import { workflowIdOf } from '../../domain/actions/later';
import type { ActionWorkflow, Finding, HookCall } from '../../domain/actions/work';
import { causeOf } from '../../domain/shared/failures';
import { MARK_WORKFLOW } from '../../domain/shared/registers';
import type { BaseContext } from '../../temporal/context';
import { callOff, markRef } from '../../temporal/marks';
import { IF_MISSING, rpc } from '../../temporal/rpc';
import { bodyFor, type Hooks } from './hooks';
import { toFinding, toOutcome } from './results';

/*
 * An attempt that is a workflow of the host's. It is not a child, so nothing that is done to the action's own workflow
 * reaches it, and any run of the action can find it by its id. It is watched by an activity that fails for as long as it
 * runs: Temporal's retries then do the waiting, which holds no worker's slot and adds nothing to the history.
 */

export interface LaterActivities {
  parleyFollowWorkflow: (workflowId: string, mayCallOffUntil: number | null) => Promise<Finding>;
  /** A local activity. */
  parleyMarkRef: (ref: string, actionId: string) => Promise<void>;
}

/** A workflow is looked at again after this share of its age. */
const LOOK = { share: 0.1, soonestMs: 250, latestMs: 60_000 };
const LOOKS_TO_A_WARNING = 10;
const UNTAKEN_MS = 5000;

/** In place of `execute`. If the start fails, the outcome is unknown until `parleyFollowWorkflow` has looked. */
export function starterOf({ type, taskQueue }: ActionWorkflow, call: HookCall): Pick<Hooks, 'execute'> {
  const workflowId = workflowIdOf(call);
  const temporal = getClient();
  return {
    async execute(ctx, args) {
      const body: unknown = JSON.parse(JSON.stringify(bodyFor('execute', call.code, ctx, args)));
      const options = { workflowId, taskQueue, args: [body], workflowIdReusePolicy: 'REJECT_DUPLICATE' as const };
      const staticSummary = `For Parley's action ${call.actionId}`;
      await temporal.withDeadline(ctx.deadline, () => temporal.workflow.start(type, { ...options, staticSummary }));
      return { outcome: 'pending', ref: workflowId };
    },
  };
}

function findingIn(result: unknown): Finding {
  const { outcome, ...told } = toOutcome(result);
  if (outcome === 'succeeded') return { ...told, outcome: 'applied' };
  if (outcome === 'refused' || outcome === 'errored') return { ...told, outcome };
  return { outcome: 'unknown', cause: `Its workflow ended with the outcome ${outcome}. ${told.cause ?? ''}`.trim() };
}

/** Only the workflow's own failure counts. A step's refusal, further down the chain, says nothing of the steps before. */
function findingInFailure({ cause }: WorkflowFailedError): Finding {
  if (cause instanceof ApplicationFailure && (cause.type === 'refused' || cause.type === 'errored'))
    return toFinding({ outcome: cause.type, message: cause.message, data: cause.details?.[0] });
  return { outcome: 'unknown', cause: `Its workflow did not complete: ${causeOf(cause)}` };
}

async function readEnd(temporal: Client, handle: WorkflowHandle): Promise<Finding> {
  const read = (): Promise<unknown> =>
    handle.result().catch((error: unknown) => {
      // Temporal's own errors are tried again. What the host's result cannot be decoded into never will be.
      if (error instanceof ServiceError) throw error;
      return error instanceof Error ? error : new Error(String(error));
    });
  const result = await rpc(temporal, read);
  if (result instanceof WorkflowFailedError) return findingInFailure(result);
  try {
    if (result instanceof Error) throw result;
    return findingIn(result);
  } catch (error) {
    return { outcome: 'unknown', cause: `Its workflow's result cannot be read: ${causeOf(error)}` };
  }
}

/** Temporal waits for ever on a workflow that no worker can run, as when its type or its task queue is misspelt. */
export function whyStuck({ type, taskQueue, raw }: WorkflowExecutionDescription, now: number): string | undefined {
  const task = raw.pendingWorkflowTask;
  if ((task?.attempt ?? 0) > 1)
    return `Its workflow task keeps failing. Does the worker on "${taskQueue}" have "${type}"?`;
  const waitedMs = now - (optionalTsToMs(task?.scheduledTime) ?? now);
  return !task?.startedTime && waitedMs > UNTAKEN_MS
    ? `No worker has taken it up. Does one poll "${taskQueue}"?`
    : undefined;
}

function lookAgain(found: WorkflowExecutionDescription): never {
  const cause = activityInfo().attempt % LOOKS_TO_A_WARNING === 0 && whyStuck(found, Date.now());
  if (cause) log.warn("An action's workflow is stuck", { ref: found.workflowId, cause });
  const ageMs = Date.now() - activityInfo().scheduledTimestampMs;
  throw ApplicationFailure.create({
    message: 'The workflow is still running',
    category: ApplicationFailureCategory.BENIGN,
    nextRetryDelay: Math.round(Math.min(Math.max(ageMs * LOOK.share, LOOK.soonestMs), LOOK.latestMs)),
  });
}

export function laterActivities(context: () => BaseContext): LaterActivities {
  return {
    async parleyFollowWorkflow(workflowId, mayCallOffUntil) {
      const { temporal } = context();
      if (Date.now() < (mayCallOffUntil ?? 0)) await callOff(context(), workflowId);
      const handle = temporal.workflow.getHandle(workflowId);
      const found = await rpc(temporal, () => handle.describe(), IF_MISSING);
      if (!found) return { outcome: 'unknown', cause: 'Temporal does not have its workflow, which may have run.' };
      if (found.type === MARK_WORKFLOW) return { outcome: 'not_applied', safeToRetry: true };
      if (mayCallOffUntil !== null) return { outcome: 'pending', ref: workflowId };
      return found.closeTime && found.status.name !== 'CONTINUED_AS_NEW' ? readEnd(temporal, handle) : lookAgain(found);
    },
    parleyMarkRef: (ref, actionId) => markRef(context(), ref, actionId),
  };
}
