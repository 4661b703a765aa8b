import type { AgentContext, UrlAgent } from '../../config/agents';
import { isRecord } from '../../domain/shared/json';
import { failed, type AgentResult } from '../../domain/subagents/agents';
import { MAX_LINE_BYTES } from '../../domain/subagents/protocol';
import { describeResult, failureOf, postSigned, snakeCase } from '../http';

/** The call lasts until `ctx.signal` aborts, which covers the agent's timeout. */
export async function runUrlAgent({ url, secret }: UrlAgent, ctx: AgentContext): Promise<AgentResult> {
  const { taskId: id, signal } = ctx;
  const body = snakeCase(ctx);
  const result = await postSigned({ url, secret, id, body, signal, timeoutMs: Infinity, maxBytes: MAX_LINE_BYTES });
  if (result.kind !== 'replied') return failed('crashed', result.cause);
  const failure = failureOf(result);
  if (failure) return failed('agent_error', failure.message || describeResult(result));
  if (isRecord(result.body) && typeof result.body.text === 'string') return { kind: 'text', text: result.body.text };
  return failed('protocol', `${describeResult(result)}. An agent must answer {"text": "…"}, within 16 MiB.`);
}
