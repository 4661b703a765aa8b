import {
  ActivityFailure,
  isCancellation,
  proxyActivities,
  workflowInfo,
  type ActivityInterfaceFor,
} from '@temporalio/workflow';
import type { ActionActivities } from '../activities/actions';
import type { CreateAction } from '../domain/actions/bodies';
import { actionFlow } from '../domain/actions/flow';
import type { Action } from '../domain/actions/resource';
import type { ActionTypes } from '../domain/actions/state';
import type { ActionReport, ActionTask, AttemptOutcome, Execution } from '../domain/actions/work';
import type { Input } from '../domain/shared/flow';
import type { StartOptions } from '../domain/shared/record';
import { releaseClaim } from './shared/claim';
import { local } from './shared/local';
import { once } from './shared/once';
import { runFlow } from './shared/run-flow';

/** An activity enforces its hook's deadline itself. Temporal's comes this much later, for a worker that is lost. */
const GRACE_MS = 2000;

/** Calls a hook that changes nothing, so another worker may take over from a lost one. Gives `otherwise` in the end. */
async function consult<Result>(
  summary: string,
  timeoutS: number,
  call: (activities: ActivityInterfaceFor<ActionActivities>) => Promise<Result>,
  otherwise: Result,
): Promise<Result> {
  const startToCloseTimeout = Math.ceil(timeoutS * 1000) + GRACE_MS;
  try {
    return await call(
      proxyActivities({ summary, startToCloseTimeout, cancellationType: 'TRY_CANCEL', retry: { maximumAttempts: 3 } }),
    );
  } catch (error) {
    if (error instanceof ActivityFailure && !isCancellation(error)) return otherwise;
    throw error;
  }
}

async function execute(execution: Execution): Promise<AttemptOutcome> {
  const timeout = Math.ceil(execution.settings.timeoutS * 1000);
  const attempt = await once<ActionActivities, AttemptOutcome>(
    {
      summary: `Execute, attempt ${execution.call.attempt}`,
      scheduleToStartTimeout: timeout,
      startToCloseTimeout: timeout + GRACE_MS,
      cancellationType: 'TRY_CANCEL',
    },
    (activities, originRunId) => activities.parleyExecuteAction(execution, originRunId),
  );
  if (attempt.kind === 'returned') return attempt.value;
  return { outcome: attempt.kind === 'unreached' ? 'unreached' : 'unknown_outcome' };
}

async function perform(task: ActionTask): Promise<ActionReport> {
  switch (task.kind) {
    case 'prepare': {
      const { call, timeoutS, admitted } = task;
      return {
        kind: 'prepared',
        ...(await consult('Preview', timeoutS, (host) => host.parleyPrepareAction(call, timeoutS, admitted), {
          outcome: 'failed',
        })),
      };
    }
    case 'authorize': {
      const { call, timeoutS } = task;
      return {
        kind: 'authorized',
        ...(await consult('Check who responds', timeoutS, (host) => host.parleyAuthorizeAction(call, timeoutS), {
          outcome: 'failed',
        })),
      };
    }
    case 'execute':
      return { kind: 'attempted', attempt: task.execution.call.attempt, ...(await execute(task.execution)) };
    case 'reconcile': {
      const { key, call, timeoutS } = task;
      return {
        kind: 'found',
        key,
        ...(await consult('Ask whether it happened', timeoutS, (host) => host.parleyReconcileAction(call, timeoutS), {
          outcome: 'unknown',
        })),
      };
    }
    case 'release':
      return releaseClaim(task);
  }
}

/** Only an activity can tell that this run was made by a Reset. A success is true in any run, so it needs no check. */
async function foresee(inputs: Input<ActionTypes>[]): Promise<ActionReport | undefined> {
  if (
    inputs.every((input) => input.kind === 'released' || (input.kind === 'attempted' && input.outcome === 'succeeded'))
  ) {
    return undefined;
  }
  const reset = await local<ActionActivities>('Check for a Reset').parleyFindReset(
    workflowInfo().originalExecutionRunId,
  );
  return reset ? { kind: 'reset', ...reset } : undefined;
}

/** A narrow write that the customer confirms, and that then happens at most once. */
export function parleyAction(body: CreateAction, options?: StartOptions): Promise<Action> {
  return runFlow(actionFlow, body, options, { perform, foresee });
}
