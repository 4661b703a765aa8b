import { causeOf } from '../shared/failures';
import { isRecord, type Json } from '../shared/json';
import { signOfFailure } from '../shared/signs';
import { KIB, oneLine } from '../shared/text';
import type { Pause } from './pauses';

/* How a call of an agent is set up and how it ends, for a run, a room's turn or a channel's reply. */

export const AGENT_ERROR_KINDS = ['agent_error', 'crashed', 'protocol', 'timed_out', 'worker_lost'] as const;

/** Why an agent gave no answer. */
export interface AgentError {
  kind: (typeof AGENT_ERROR_KINDS)[number];
  message: string;
  /** The JSON-RPC code of a child's `agent_error`. */
  code?: number;
  exit_code?: number;
  signal?: string;
}

interface AgentText {
  kind: 'text';
  text: string;
  truncated?: true;
  stderr?: string;
}

export interface AgentFailure {
  kind: 'failed';
  error: AgentError;
  /** For the log and the history only: the `cause` chain of what a function threw, or the tail of a child's `stderr`. */
  cause?: string;
  stderr?: string;
}

/** A pause as the agent wrote it, not yet checked. */
export interface RawPause {
  kind: 'request';
  request: { ask?: unknown; propose?: unknown };
  state: Json;
  text?: string;
  /** True if the request is a model's tool call, whose arguments are read as leniently as any tool's. */
  fromModel?: true;
  stderr?: string;
}

/** How one call of an agent ended. */
export type AgentResult = AgentText | AgentFailure | RawPause;

/** How one call of an agent ended, with any pause checked and saved. This is what a workflow gets. */
export type CallResult = AgentText | AgentFailure | Pause;

export const MAX_AGENT_TEXT_BYTES = 256 * KIB;

/** A streamed reply is read no further than this, which leaves room for reasoning before the text that is kept. */
export const MAX_STREAMED_LENGTH = 16 * MAX_AGENT_TEXT_BYTES;

export function failed(kind: AgentError['kind'], message: string, more?: Partial<AgentError>): AgentFailure {
  return { kind: 'failed', error: { kind, message, ...more } };
}

/** Callers see the error's own message. Its causes, such as a driver's error, go only to the log and the history. */
export function failureOfError(error: unknown, word = (message: string) => message): AgentFailure {
  const [message, cause] = [causeOf(isRecord(error) ? error.message : error), causeOf(error)];
  return { ...failed('agent_error', word(message)), ...(cause !== message && { cause }) };
}

export const WORKER_LOST = failed(
  'worker_lost',
  'The worker stopped before the agent had answered. Check what the agent has done before you run it again.',
);

export const WAS_RESET = failed(
  'worker_lost',
  'An operator reset this run, and a reset never runs an agent again. Start a new run if you want one.',
);

export function timedOut(timeoutS: number): AgentFailure {
  return failed('timed_out', `The agent gave no answer in ${timeoutS} s. Give it less to do, or raise its timeoutS.`);
}

export function noSuchAgent(name: string): AgentFailure {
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
  /** Absent in the histories of release 0.1.0. */
  heartbeatS?: number;
}

/**
 * Child processes have a task queue of their own, which each worker serves with `maxSubagents` slots. So a run that
 * waits its turn waits in Temporal: it holds no slot that another flow needs, and is not lost with a worker.
 */
export function childQueueOf(taskQueue: string): string {
  return `${taskQueue}-subagents`;
}

/** Temporal Cloud bills each heartbeat, so they are infrequent. A cancel does not wait for one: see `withHeartbeat`. */
export const DEFAULT_HEARTBEAT_S = 5;

/** How long a worker may be silent before its call counts as lost. The minimum of 10 s allows for a busy machine. */
export function silenceLimitS(heartbeatS = DEFAULT_HEARTBEAT_S): number {
  return Math.max(2 * heartbeatS, 10);
}

/** The activity enforces `timeoutS` itself, and has this much longer to report the timeout. */
const REPORTING_S = 15;

interface AgentActivityOptions {
  taskQueue: string;
  startToCloseTimeout: number;
  heartbeatTimeout: number;
  cancellationType: 'TRY_CANCEL';
  allowEagerDispatch: false;
}

/** The options of an activity that calls `runAgent` inside `withHeartbeat`. Durations are in milliseconds. */
export function agentActivityOptions(
  { timeoutS, child, heartbeatS }: Omit<AgentPlan, 'retrySafe'>,
  taskQueue: string,
): AgentActivityOptions {
  return {
    taskQueue: child ? childQueueOf(taskQueue) : taskQueue,
    startToCloseTimeout: Math.ceil((timeoutS + REPORTING_S) * 1000),
    heartbeatTimeout: Math.ceil(silenceLimitS(heartbeatS) * 1000),
    cancellationType: 'TRY_CANCEL',
    // An eager activity stays on the workflow's own worker, which during a deploy may be one that lacks the agent.
    allowEagerDispatch: false,
  };
}

function isGiven(value: unknown): boolean {
  return value !== undefined && value !== null;
}

/**
 * Reads the object that an agent of any kind answers with: `{text}`, or a pause. Undefined if it is neither. A null
 * field counts as left out, since other languages send those. The request is checked later, where a refusal can go back
 * to the agent.
 */
export function readAgentReply(reply: unknown): AgentResult | undefined {
  if (!isRecord(reply)) return undefined;
  const { text, ask, propose, state = null } = reply;
  if (!isGiven(ask) && !isGiven(propose)) {
    // `state` is the agent's own.
    const sign = signOfFailure({ ...reply, state: null });
    if (!sign) return typeof text === 'string' ? { kind: 'text', text } : undefined;
    const told = `The "${sign}" of the agent's reply tells of a failure`;
    if (!reply.error) return failed('agent_error', `${told}.`);
    return failureOfError(reply.error, (message) => `${told}: ${oneLine(message, 500)}`);
  }
  if (isGiven(text) && typeof text !== 'string') return undefined;
  return {
    kind: 'request',
    request: { ...(isGiven(ask) && { ask }), ...(isGiven(propose) && { propose }) },
    state: state as Json,
    ...(typeof text === 'string' && { text }),
    ...(reply.from_model === true && { fromModel: true }),
  };
}
