import { setTimeout as pause } from 'node:timers/promises';
import { activityInfo, ApplicationFailure, log } from '@temporalio/activity';
import type { ParleyConfig } from '../../config';
import {
  DEFAULT_AGENT_TIMEOUT_S,
  isChildAgent,
  type AgentContext,
  type AgentDefinition,
  type UrlAgent,
} from '../../config/agents';
import { DEFAULT_HAND_BACK_S } from '../../domain/actions/work';
import { cutToBytes } from '../../domain/shared/text';
import { retryAfterMs } from '../../domain/shared/time';
import {
  failed,
  failureOfError,
  MAX_AGENT_TEXT_BYTES,
  readAgentReply,
  timedOut,
  WORKER_LOST,
  type AgentPlan,
  type AgentResult,
} from '../../domain/subagents/agents';
import { MAX_LINE_BYTES } from '../../domain/subagents/protocol';
import { withoutReasoning } from '../../domain/subagents/reasoning';
import { describeResult, failureOf, postSigned, snakeCase } from '../http';
import { ChildRun, type ChildOptions } from './child';
import { runFunctionAgent } from './function';

const UNAVAILABLE_MS = { least: 1000, most: 60_000 };

/** The call lasts until `ctx.signal` aborts, which covers the agent's timeout. */
async function runUrlAgent({ url = '', secret, retrySafe }: UrlAgent, ctx: AgentContext): Promise<AgentResult> {
  const { taskId: id, signal } = ctx;
  const body = snakeCase(ctx);
  const result = await postSigned({ url, secret, id, body, signal, timeoutMs: Infinity, maxBytes: MAX_LINE_BYTES });
  if (result.kind !== 'replied') return failed('crashed', result.cause);
  // A person's answer may have taken days, and must not be lost to a moment's deploy.
  if (result.status === 503 && retrySafe && ctx.resumed) {
    const waitMs = Math.max(retryAfterMs(result.retryAfter, Date.now()), UNAVAILABLE_MS.least);
    await pause(Math.min(waitMs, UNAVAILABLE_MS.most), undefined, { signal });
    return failed('crashed', describeResult(result));
  }
  const failure = failureOf(result);
  if (failure) return failed('agent_error', failure.message || describeResult(result));
  const expected = 'An agent must answer {"text": "…"}, {"ask": {…}} or {"propose": {…}}, within 16 MiB.';
  return readAgentReply(result.body) ?? failed('protocol', `${describeResult(result)}. ${expected}`);
}

export interface RunOptions extends ChildOptions {
  /** Seconds. It can only shorten the agent's own `timeoutS`. */
  timeoutS?: number;
}

export function planOf(agent: AgentDefinition): AgentPlan {
  const { timeoutS = DEFAULT_AGENT_TIMEOUT_S, retrySafe = false, heartbeatS } = agent;
  return { timeoutS, retrySafe, heartbeatS, child: isChildAgent(agent) };
}

interface Attempt {
  /** Undefined only after the context's signal has aborted. */
  result: Promise<AgentResult | undefined>;
  stderr?(): string;
}

function start(agent: AgentDefinition, ctx: AgentContext, options: RunOptions): Attempt {
  if ('run' in agent) return { result: runFunctionAgent(agent, ctx, options.onText) };
  if ('url' in agent) return { result: runUrlAgent(agent, ctx) };
  const child = new ChildRun(agent);
  return { result: child.run(ctx, options), stderr: () => child.stderr };
}

/** Removes inline reasoning, and cuts the text at its limit. */
function cleanText(result: AgentResult): AgentResult {
  if (result.kind === 'failed' || result.text === undefined) return result;
  const whole = withoutReasoning(result.text);
  const text = cutToBytes(whole, MAX_AGENT_TEXT_BYTES);
  return { ...result, text, ...(text !== whole && { truncated: true }) };
}

/**
 * Calls an agent of any kind, once. It never throws, and returns at the timeout or when `ctx.signal` aborts, even if
 * the agent carries on. An abort gives `worker_lost`, because the only abort whose result is still read is that of a
 * worker shutting down.
 */
export async function runAgent(
  agent: AgentDefinition,
  ctx: AgentContext,
  options: RunOptions = {},
): Promise<AgentResult> {
  if (ctx.signal.aborted) return WORKER_LOST;
  const timeoutS = Math.min(planOf(agent).timeoutS, options.timeoutS ?? Infinity);
  const stopper = new AbortController();
  const attempt = start(agent, { ...ctx, signal: stopper.signal }, options);

  return new Promise((resolve) => {
    const finish = (result: AgentResult): void => {
      clearTimeout(timer);
      ctx.signal.removeEventListener('abort', abandon);
      const stderr = attempt.stderr?.();
      resolve({ ...cleanText(result), ...(stderr && { stderr }) });
    };
    const stop = (result: AgentResult): void => {
      finish(result);
      stopper.abort();
    };
    const abandon = (): void => stop(WORKER_LOST);
    const timer = setTimeout(stop, timeoutS * 1000, timedOut(timeoutS));
    ctx.signal.addEventListener('abort', abandon);
    attempt.result.then(
      (result) => finish(result ?? WORKER_LOST),
      (error) => finish(failureOfError(error)),
    );
  });
}

/* During a deploy, a worker with the old configuration can get the task of an agent that only the new workers have. */

/** True, with a line in the log, while a task first scheduled at `since` should be left for another worker. */
export function shouldHandBack(
  { unknownNameWaitS = DEFAULT_HAND_BACK_S }: ParleyConfig,
  agent: string,
  since: number,
): boolean {
  if (Date.now() - since >= unknownNameWaitS * 1000) return false;
  log.warn('This worker lacks an agent or its action, and hands its task back for another worker', { agent });
  return true;
}

/** For an activity that Temporal retries: throws for as long as its task should be left for another worker. */
export function handBack(config: ParleyConfig, agent: string): void {
  if (!shouldHandBack(config, agent, activityInfo().scheduledTimestampMs)) return;
  throw ApplicationFailure.retryable(`This worker has no agent or action named "${agent}".`, 'unknown_agent');
}
