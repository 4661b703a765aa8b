import {
  ApplicationFailure,
  CancellationScope,
  continueAsNew,
  defineSignal,
  getExternalWorkflowHandle,
  proxyActivities,
  setHandler,
} from '@temporalio/workflow';
import { clarificationSignals } from '../../src/workflows/signals';
import * as steps from '../../src/workflows/steps';

export * from '../../src/workflows';

const take = ([kind, body, options]) => steps[kind](body, options);

export const together = (plan) => Promise.all(plan.map(take));

/** Takes the steps that an activity names, one after another. After a Reset it may name others. */
export async function asTold() {
  const plan = await proxyActivities({ startToCloseTimeout: '1m' }).currentPlan();
  const results = [];
  for (const step of plan) results.push(await take(step));
  return results;
}

export async function afterCancel(step) {
  const scope = new CancellationScope();
  scope.cancel();
  return scope.run(() => take(step)).catch((error) => error.name);
}

export const answerFromWorkflow = (workflowId, body) =>
  getExternalWorkflowHandle(workflowId).signal(clarificationSignals.answer, body);

/** An action's workflow, which ends as it is told. */
export async function untilTold(input) {
  const { result, type, cause, anew } = await new Promise((resolve) => setHandler(defineSignal('end'), resolve));
  if (anew) await continueAsNew(input);
  const inner = cause && ApplicationFailure.nonRetryable('From a step', cause);
  if (type) throw ApplicationFailure.create({ message: 'From the workflow', type, cause: inner });
  return result;
}
