import { getExternalWorkflowHandle, proxyActivities, sleep, workflowInfo } from '@temporalio/workflow';
import type { SubagentActivities } from '../activities/subagents';
import { literal } from '../domain/shared/markdown';
import type { StartOptions } from '../domain/shared/record';
import {
  agentActivityOptions,
  noSuchAgent,
  timedOut,
  WAS_RESET,
  WORKER_LOST,
  type AgentPlan,
} from '../domain/subagents/agents';
import type { CreateSubagent } from '../domain/subagents/bodies';
import { subagentFlow } from '../domain/subagents/flow';
import type { Subagent } from '../domain/subagents/resource';
import type { RunReport, RunTask, SubagentTypes } from '../domain/subagents/state';
import { local } from './shell/local';
import { once } from './shell/once';
import { hasPatch } from './shell/patches';
import { runFlow } from './shell/run-flow';
import { followRequest, RETRY, retryAfterReset } from './waits';

/** False while replaying what release 0.1.0 did. */
const isPatched = (): boolean => hasPatch('subagent', '0.2');

/** A local activity asks this worker alone. If that lacks the agent, an ordinary activity reaches the other workers. */
async function planFor(agent: string): Promise<AgentPlan | null> {
  const plan = await local<SubagentActivities>('Read the agent').parleyPlanAgent(agent);
  if (plan || !isPatched()) return plan;
  return proxyActivities<SubagentActivities>({
    summary: `Find a worker that has ${literal(agent)}`,
    startToCloseTimeout: '10s',
    retry: RETRY,
  }).parleyFindAgent(agent);
}

async function attempt(task: RunTask, firstTriedAt = Date.now()): Promise<RunReport> {
  const { input } = task;
  const plan = await planFor(input.agent);
  if (!plan) return { kind: 'ran', result: noSuchAgent(input.agent), retrySafe: false };

  const call = await once(
    { ...agentActivityOptions(plan, workflowInfo().taskQueue), summary: `Run ${literal(input.agent)}` },
    (activities: SubagentActivities, originRunId) => activities.parleyRunAgent(input, originRunId, firstTriedAt),
  );
  const { retrySafe, timeoutS } = plan;
  if (call.kind === 'returned') {
    if (call.value.kind === 'reset') return { kind: 'ran', result: WAS_RESET, retrySafe: false };
    if (call.value.kind !== 'handed_back') return { kind: 'ran', result: call.value, retrySafe };
    await sleep('1s', { summary: 'Wait for a worker that has the agent' });
    return attempt(task, firstTriedAt);
  }
  const ranTooLong = call.kind === 'lost' && call.timeout === 'START_TO_CLOSE';
  return { kind: 'ran', result: ranTooLong ? timedOut(timeoutS) : WORKER_LOST, retrySafe };
}

async function perform(task: SubagentTypes['task']): Promise<SubagentTypes['report']> {
  if (task.kind === 'run') return attempt(task);
  if (task.kind === 'wait') return followRequest(task);
  if (task.kind === 'notifyStream') {
    // The signal fails if the stream has ended, and then there is nobody to tell.
    await getExternalWorkflowHandle(task.streamId)
      .signal('pause', task.pause)
      .catch(() => undefined);
    return { kind: 'notified' };
  }
  const summary = 'Delete what the agent saved';
  const { parleyForgetSaved } = proxyActivities<SubagentActivities>({
    summary,
    startToCloseTimeout: '30s',
    retry: RETRY,
  });
  await retryAfterReset(() => parleyForgetSaved(task.id));
  return { kind: 'deleted' };
}

/** Runs an agent on one prompt, through any pauses, and keeps its answer. */
export function parleySubagent(body: CreateSubagent, options?: StartOptions): Promise<Subagent> {
  return runFlow(subagentFlow, body, options, { perform });
}
