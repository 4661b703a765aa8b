import type { DynamicStructuredTool } from '@langchain/core/tools';
import type { ToolResult } from '../../../domain/tools/types';
import type { GuardClient } from '../../guard/lease';
import { guardLangChainTools } from '../../guard/langchain';
import type { GuardOptions } from '../../guard/tools';
import type { ParleyToolsOptions, ToolClient } from '../shared/run';
import { langChainTools } from './tools';

export type { GuardRule, Rule, Rules } from '../../guard/rules';
export type { GuardOptions, ParleyToolsOptions, ToolResult };

/**
 * Parley's questions and actions as tools for LangChain and LangGraph. Call it once for each run of the agent.
 *
 * @example
 * const tools = await parleyTools(parley, { sessionId, turnId, customer: { id: 'cus_1' } });
 * const agent = createAgent({ model, tools, checkpointer });
 */
export function parleyTools(parley: ToolClient, options: ParleyToolsOptions): Promise<DynamicStructuredTool[]> {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- An optional peer, loaded on use.
  return langChainTools(() => require('@langchain/core/tools'), parley, options);
}

/**
 * The same tools for LangChain and LangGraph, each of which now waits for its approval and runs at most once. Call it once
 * for each run of the agent.
 *
 * @example
 * const tools = await guard(parley, myTools, { sessionId, turnId, customer: { id: 'cus_1' }, rules: { 'get*': 'allow' } });
 * const agent = createAgent({ model, tools, checkpointer });
 */
export function guard<Own extends { name: string }>(
  parley: GuardClient,
  tools: readonly Own[],
  options: GuardOptions,
): Promise<Own[]> {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- An optional peer, loaded on use.
  const load = (): unknown[] => [require('@langchain/core/tools'), require('@langchain/core/utils/json_schema')];
  return guardLangChainTools(load, parley, tools, options);
}
