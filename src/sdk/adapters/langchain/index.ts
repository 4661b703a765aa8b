import type { DynamicStructuredTool } from '@langchain/core/tools';
import type { ToolResult } from '../../../domain/tools/types';
import type { ParleyToolsOptions, ToolClient } from '../shared/run';
import { langChainTools } from './tools';

export type { ParleyToolsOptions, ToolResult };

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
