import type { DynamicStructuredTool } from '@langchain/core/tools';
import type { ToolResult } from '../../../domain/tools/types.js';
import type { GuardClient } from '../../guard/lease.js';
import { guardLangChainTools } from '../../guard/langchain.js';
import type { GuardOptions } from '../../guard/tools.js';
import type { ParleyToolsOptions, ToolClient } from '../shared/run.js';
import { langChainTools } from './tools.js';

export type { GuardRule, Rule, Rules } from '../../guard/rules.js';
export type { GuardOptions, ParleyToolsOptions, ToolResult };

/**
 * Parley's questions and actions as tools for LangChain and LangGraph. Call it once for each run of the agent.
 *
 * @example
 * const tools = await parleyTools(parley, { sessionId, turnId, customer: { id: 'cus_1' } });
 * const agent = createAgent({ model, tools, checkpointer });
 */
export function parleyTools(parley: ToolClient, options: ParleyToolsOptions): Promise<DynamicStructuredTool[]> {
  // TypeScript takes the CommonJS and ES builds of the framework for two different packages.
  return langChainTools(() => import('@langchain/core/tools'), parley, options) as unknown as Promise<
    DynamicStructuredTool[]
  >;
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
  const load = (): Promise<unknown[]> =>
    Promise.all([import('@langchain/core/tools'), import('@langchain/core/utils/json_schema')]);
  return guardLangChainTools(load, parley, tools, options);
}
