import { workflowInfo } from '@temporalio/workflow';
import type { SubagentActivities } from '../activities/subagents';
import { literal } from '../domain/shared/markdown';
import type { StartOptions } from '../domain/shared/record';
import { agentActivityOptions, noSuchAgent, timedOut, WAS_RESET, WORKER_LOST } from '../domain/subagents/agents';
import type { CreateSubagent } from '../domain/subagents/bodies';
import { subagentFlow } from '../domain/subagents/flow';
import type { Subagent } from '../domain/subagents/resource';
import type { RunReport, RunTask } from '../domain/subagents/state';
import { local } from './shared/local';
import { once } from './shared/once';
import { runFlow } from './shared/run-flow';

async function attempt({ order }: RunTask): Promise<RunReport> {
  const plan = await local<SubagentActivities>('Read the agent').parleyPlanAgent(order.agent);
  if (!plan) return { kind: 'ran', result: noSuchAgent(order.agent), retrySafe: false };

  const ran = await once(
    { ...agentActivityOptions(plan, workflowInfo().taskQueue), summary: `Run ${literal(order.agent)}` },
    (activities: SubagentActivities, originRunId) => activities.parleyRunAgent(order, originRunId),
  );
  const { retrySafe, timeoutS } = plan;
  if (ran.kind === 'returned') {
    if (ran.value.kind === 'reset') return { kind: 'ran', result: WAS_RESET, retrySafe: false };
    return { kind: 'ran', result: ran.value, retrySafe };
  }
  const overran = ran.kind === 'lost' && ran.timeout === 'START_TO_CLOSE';
  return { kind: 'ran', result: overran ? timedOut(timeoutS) : WORKER_LOST, retrySafe };
}

/** An agent is given a prompt, once, and its answer is kept. */
export function parleySubagent(body: CreateSubagent, options?: StartOptions): Promise<Subagent> {
  return runFlow(subagentFlow, body, options, { perform: attempt });
}
