import type { Tool } from '@openai/agents';
import type { ToolResult } from '../../../domain/tools/types.js';
import type { ParleyToolsOptions, ToolClient } from '../shared/run.js';
import { openAiTools } from './tools.js';

export type { ParleyToolsOptions, ToolResult };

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
