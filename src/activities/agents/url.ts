import type { AgentContext, UrlAgent } from '../../config/agents';
import { failed, type AgentResult } from '../../domain/subagents/agents';
import { MAX_LINE_BYTES } from '../../domain/subagents/protocol';
import { readAgentReply } from '../../domain/subagents/replies';
import { describeResult, failureOf, postSigned, snakeCase } from '../http';

/** The call lasts until `ctx.signal` aborts, which covers the agent's timeout. */
export async function runUrlAgent({ url = '', secret }: UrlAgent, ctx: AgentContext): Promise<AgentResult> {
  const { taskId: id, signal } = ctx;
  const body = snakeCase(ctx);
  const result = await postSigned({ url, secret, id, body, signal, timeoutMs: Infinity, maxBytes: MAX_LINE_BYTES });
  if (result.kind !== 'replied') return failed('crashed', result.cause);
  const failure = failureOf(result);
  if (failure) return failed('agent_error', failure.message || describeResult(result));
  const expected = 'An agent must answer {"text": "…"}, {"ask": {…}} or {"propose": {…}}, within 16 MiB.';
  return readAgentReply(result.body) ?? failed('protocol', `${describeResult(result)}. ${expected}`);
}
