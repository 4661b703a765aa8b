import { KIB, oneLine } from '../shared/text';

/** What a workflow needs to know to call on an agent, for a run, a room's turn or a channel's reply. */

export const AGENT_ERROR_KINDS = ['agent_error', 'crashed', 'protocol', 'timed_out', 'worker_lost'] as const;

export interface AgentError {
  kind: (typeof AGENT_ERROR_KINDS)[number];
  message: string;
  /** The JSON-RPC code of a child's `agent_error`. */
  code?: number;
  exit_code?: number;
  signal?: string;
}

export type AgentResult =
  | { kind: 'text'; text: string; truncated?: true; stderr?: string }
  /** For the log and the history only: the `cause` chain of what a function threw, or the tail of a child's `stderr`. */
  | { kind: 'failed'; error: AgentError; cause?: string; stderr?: string };

export const MAX_AGENT_TEXT_BYTES = 256 * KIB;

export function failed(kind: AgentError['kind'], message: string, more?: Partial<AgentError>): AgentResult {
  return { kind: 'failed', error: { kind, message, ...more } };
}

export const WORKER_LOST = failed(
  'worker_lost',
  'The worker stopped before the agent had answered. Check what the agent has done before you run it again.',
);

export const WAS_RESET = failed(
  'worker_lost',
  'An operator reset this run, and a reset never runs an agent again. Start a new run if you want one.',
);

export function timedOut(timeoutS: number): AgentResult {
  return failed('timed_out', `The agent gave no answer in ${timeoutS} s. Give it less to do, or raise its timeoutS.`);
}

export function noSuchAgent(name: string): AgentResult {
  return failed(
    'agent_error',
    `The worker has no agent named "${oneLine(name)}". Add it to agents in its configuration.`,
  );
}

/** The part of an agent's configuration that may enter a history. */
export interface AgentPlan {
  timeoutS: number;
  retrySafe: boolean;
  /** True if it runs in a child process, and so on the queue that `childQueueOf` names. */
  child: boolean;
}

/**
 * Child processes have a task queue of their own, which each worker serves with `maxSubagents` slots. So a run that
 * waits its turn waits in Temporal: it holds no slot that another flow needs, and is not lost with a worker.
 */
export function childQueueOf(taskQueue: string): string {
  return `${taskQueue}-subagents`;
}

/** Ten missed heartbeats: long enough for a busy machine, short enough that nobody waits long for a dead worker. */
export const HEARTBEAT_TIMEOUT_S = 10;

/** The activity enforces `timeoutS` itself. This is the time it gets on top, to say so. */
const REPORTING_S = 15;

/** The options of an activity that calls `runAgent` inside `withHeartbeat`. Durations are in milliseconds. */
export function agentActivityOptions(
  { timeoutS, child }: Pick<AgentPlan, 'timeoutS' | 'child'>,
  taskQueue: string,
): { taskQueue: string; startToCloseTimeout: number; heartbeatTimeout: number; cancellationType: 'TRY_CANCEL' } {
  return {
    taskQueue: child ? childQueueOf(taskQueue) : taskQueue,
    startToCloseTimeout: Math.ceil((timeoutS + REPORTING_S) * 1000),
    heartbeatTimeout: HEARTBEAT_TIMEOUT_S * 1000,
    cancellationType: 'TRY_CANCEL',
  };
}
