import { log } from '@temporalio/activity';
import { databaseUrl } from '../../config';
import { findAction } from '../../config/action-form';
import { DEFAULT_MAX_SUBAGENTS, isChildAgent, type AgentDefinition } from '../../config/agents';
import { lookUp } from '../../domain/shared/json';
import { KIB } from '../../domain/shared/text';
import { childQueueOf, noSuchAgent, WORKER_LOST, type AgentPlan, type CallResult } from '../../domain/subagents/agents';
import { withoutReasoningSoFar } from '../../domain/subagents/reasoning';
import type { RunInput } from '../../domain/subagents/state';
import { groupsStopped } from '../agents/group';
import { handBack, planOf, shouldHandBack } from '../agents/run';
import { retryUntilAborted, withHeartbeat } from '../agents/heartbeat';
import { AgentCalls, STATE_GONE } from '../agents/call';
import { Requests, type RequestActivities } from '../agents/requests';
import { SavedValues } from '../agents/saved';
import { Throttle } from '../agents/throttle';
import type { DatabaseGate } from '../rooms/gate';
import { wasReset, type Service, type ServiceContext } from '../worker/service';
import { earlierResult, type RunResult } from './reset';

export interface SubagentActivities {
  /** Null if this worker has no such agent. */
  parleyPlanAgent: (name: string) => Promise<AgentPlan | null>;
  /** The same, but a worker that lacks the agent first leaves the task to others for a while. */
  parleyFindAgent: (name: string) => Promise<AgentPlan | null>;
  /** `firstTriedAt` bounds how long workers that lack the agent go on handing this call back. */
  parleyRunAgent: (input: RunInput, originRunId: string, firstTriedAt?: number) => Promise<RunResult>;
  parleyForgetSaved: (runId: string) => Promise<void>;
}

/** Each report of progress is a signal in the stream's history, and chat platforms limit how often a message changes. */
const PROGRESS = { everyMs: 1000, maxLength: 16 * KIB };

export function subagentService({ config, taskQueue, parley }: ServiceContext, gate: DatabaseGate): Service {
  const { agents = {}, maxSubagents = DEFAULT_MAX_SUBAGENTS } = config;
  const saved = new SavedValues(databaseUrl(config) === undefined ? undefined : gate);
  const calls = new AgentCalls(config, saved);
  const requests = new Requests(parley, saved, (code) => findAction(config, code) ?? handBack(config, code));

  function progressOf(streamId: string): Throttle {
    return new Throttle(PROGRESS.everyMs, (soFar) => {
      const text = withoutReasoningSoFar(soFar).toWellFormed();
      return text.trim() && text.length <= PROGRESS.maxLength
        ? parley().streams.progress(streamId, { text })
        : undefined;
    });
  }

  async function run(agent: AgentDefinition, input: RunInput, signal: AbortSignal): Promise<CallResult> {
    const { taskId, sessionId, prompt, tools, customer, progress, progressTo } = input;
    const owner = { ownerId: taskId, taskId };
    const progressReports = progressTo === undefined ? undefined : progressOf(progressTo);
    try {
      const restored = await retryUntilAborted(() => calls.restore(owner, progress), signal);
      if (!restored) return STATE_GONE;
      const agentContext = { taskId, sessionId, prompt, signal, ...restored };
      const onText = progressReports && ((text: string): void => progressReports.set(text));
      return await calls.call({
        ...owner,
        agent,
        context: agentContext,
        customer,
        progress,
        tools: tools ?? undefined,
        onText,
      });
    } catch (error) {
      if (!signal.aborted) throw error;
      return WORKER_LOST;
    } finally {
      progressReports?.close();
    }
  }

  const activities: SubagentActivities & RequestActivities = {
    async parleyPlanAgent(name) {
      const agent = lookUp(agents, name);
      return agent ? planOf(agent) : null;
    },

    async parleyFindAgent(name) {
      if (!lookUp(agents, name)) handBack(config, name);
      return activities.parleyPlanAgent(name);
    },

    async parleyRunAgent(input, originRunId, firstTriedAt = 0) {
      const name = input.agent;
      const agent = lookUp(agents, name);
      const result = await withHeartbeat(async (signal): Promise<RunResult> => {
        const earlier =
          wasReset(originRunId) && (await retryUntilAborted(() => earlierResult(input, originRunId), signal));
        if (earlier) return earlier;
        if (agent) return run(agent, input, signal);
        return shouldHandBack(config, name, firstTriedAt) ? { kind: 'handed_back' } : noSuchAgent(name);
      }, agent?.heartbeatS);
      if (result.kind === 'failed') {
        log.warn('An agent gave no answer', {
          agent: name,
          failure: result.error,
          cause: result.cause,
          stderr: result.stderr,
        });
      } else if (result.kind === 'text' && result.stderr) {
        log.info('An agent answered, and wrote to stderr', { agent: name, stderr: result.stderr });
      }
      return result;
    },

    parleyFollowRequest: (input, firstRunId) => requests.follow(input, firstRunId),
    parleyForgetSaved: (id) => gate.use((store) => store.forgetAgentStates(id)),
  };

  return {
    activities,
    async start(worker) {
      if (!Object.values(agents).some(isChildAgent)) return;
      await worker.serve({ taskQueue: childQueueOf(taskQueue), maxConcurrentActivityTaskExecutions: maxSubagents });
    },
    async stop() {
      await groupsStopped();
    },
  };
}
