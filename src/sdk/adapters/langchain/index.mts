import type { DynamicStructuredTool } from '@langchain/core/tools';
import type { ToolResult } from '../../../domain/tools/types.js';
import type { ParleyToolsOptions, ToolClient } from '../shared/run.js';
import { langChainTools } from './tools.js';

export type { ParleyToolsOptions, ToolResult };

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
