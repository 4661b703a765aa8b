import { log } from '@temporalio/activity';
import { DEFAULT_MAX_SUBAGENTS, isChildAgent } from '../../config/agents';
import { lookUp } from '../../domain/shared/json';
import { childQueueOf, noSuchAgent, type AgentPlan, type AgentResult } from '../../domain/subagents/agents';
import type { RunOrder } from '../../domain/subagents/state';
import { groupsStopped, handBack, planOf, runAgent, shouldHandBack, withHeartbeat } from '../agents';
import { wasReset } from '../shared/reset';
import type { Service, ServiceContext } from '../shared/service';

export interface SubagentActivities {
  /** Null if this worker has no such agent. */
  parleyPlanAgent(name: string): Promise<AgentPlan | null>;
  /** The same, but a worker that lacks the agent first leaves the task to others for a while. */
  parleyFindAgent(name: string): Promise<AgentPlan | null>;
  /** `since` is when this call was first tried. A worker that hands it back has done nothing. */
  parleyRunAgent(
    order: RunOrder,
    originRunId: string,
    since?: number,
  ): Promise<AgentResult | { kind: 'reset' } | { kind: 'handed_back' }>;
}

export function subagentService({ config, taskQueue }: ServiceContext): Service {
  const { agents = {}, maxSubagents = DEFAULT_MAX_SUBAGENTS } = config;

  const activities: SubagentActivities = {
    async parleyPlanAgent(name) {
      const agent = lookUp(agents, name);
      return agent ? planOf(agent) : null;
    },

    async parleyFindAgent(name) {
      if (!lookUp(agents, name)) handBack(config, name);
      return activities.parleyPlanAgent(name);
    },

    async parleyRunAgent({ agent: name, tools, ...context }, originRunId, since = 0) {
      if (wasReset(originRunId)) return { kind: 'reset' };
      const agent = lookUp(agents, name);
      if (!agent) return shouldHandBack(config, name, since) ? { kind: 'handed_back' } : noSuchAgent(name);
      const result = await withHeartbeat((signal) =>
        runAgent(agent, { ...context, signal }, { tools: tools ?? undefined }),
      );
      const { stderr } = result;
      if (result.kind === 'failed') {
        log.warn('An agent gave no answer', { agent: name, failure: result.error, cause: result.cause, stderr });
      } else if (stderr) log.info('An agent answered, and wrote to stderr', { agent: name, stderr });
      return result;
    },
  };

  return {
    activities,
    async start(worker) {
      if (!Object.values(agents).some(isChildAgent)) return;
      await worker.serve({ taskQueue: childQueueOf(taskQueue), maxConcurrentActivityTaskExecutions: maxSubagents });
    },
    stop: groupsStopped,
  };
}
