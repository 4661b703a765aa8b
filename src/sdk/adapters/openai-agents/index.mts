import type { Tool } from '@openai/agents';
import type { ToolResult } from '../../../domain/tools/types.js';
import type { GuardClient } from '../../guard/lease.js';
import { guardOpenAiTools } from '../../guard/openai-agents.js';
import type { GuardOptions } from '../../guard/tools.js';
import type { ParleyToolsOptions, ToolClient } from '../shared/run.js';
import { openAiTools } from './tools.js';

export type { GuardRule, Rule, Rules } from '../../guard/rules.js';
export type { GuardOptions, ParleyToolsOptions, ToolResult };

/**
 * Parley's questions and actions as tools for OpenAI Agents, in its strict schema mode. Call it once for each run of the agent.
 *
 * @example
 * const tools = await parleyTools(parley, { sessionId, turnId, customer: { id: 'cus_1' } });
 * await run(new Agent({ name: 'Support', tools }), prompt);
 */
export function parleyTools(parley: ToolClient, options: ParleyToolsOptions): Promise<Tool[]> {
  return openAiTools(() => import('@openai/agents'), parley, options);
}

/**
 * The same tools for OpenAI Agents, each of which now waits for its approval and runs at most once. Call it once
 * for each run of the agent.
 *
 * @example
 * const tools = await guard(parley, myTools, { sessionId, turnId, customer: { id: 'cus_1' }, rules: { 'get*': 'allow' } });
 * await run(new Agent({ name: 'Support', tools }), prompt);
 */
export function guard<Own extends { name: string }>(
  parley: GuardClient,
  tools: readonly Own[],
  options: GuardOptions,
): Promise<Own[]> {
  const load = (): unknown => import('@openai/agents');
  return guardOpenAiTools(load, parley, tools, options);
}
