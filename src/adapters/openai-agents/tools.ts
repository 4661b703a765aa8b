import type * as Agents from '@openai/agents';
import { loadPeer } from '../shared/peer';
import { toolsForRun, type ParleyToolsOptions, type ToolClient } from '../shared/run';
import { strictSchema } from './strict-schema';

export async function openAiTools(
  load: () => unknown,
  parley: ToolClient,
  options: ParleyToolsOptions,
): Promise<Agents.Tool[]> {
  const agents = (await loadPeer('@openai/agents', load)) as typeof Agents;
  return (await toolsForRun(parley, options)).map((tool) => {
    const made = agents.tool({
      name: tool.name,
      description: tool.description,
      parameters: strictSchema(tool.input_schema),
      strict: true,
      // The model's own text is passed on, because parsing it may have rounded a long number.
      execute: (args, _context, details) => tool.call(details?.toolCall?.arguments ?? args, details?.signal),
    });
    // The SDK turns a dash into an underscore, which could give two tools one name.
    return Object.assign(made, { name: tool.name });
  });
}
