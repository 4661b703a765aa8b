import type * as Agents from '@openai/agents';
import { loadPeer } from '../shared/peer';
import { toolsForRun, type ParleyToolsOptions, type ToolClient } from '../shared/run';
import { asJsonText, declaresFreeKeys, strictSchema } from './strict-schema';

export async function openAiTools(
  load: () => unknown,
  parley: ToolClient,
  options: ParleyToolsOptions,
): Promise<Agents.Tool[]> {
  const agents = (await loadPeer('@openai/agents', load)) as typeof Agents;
  return (await toolsForRun(parley, options)).map((tool) => {
    // Strict mode needs a closed object at the top, so arguments with free keys all go into one field, as JSON text.
    const isWrapped = declaresFreeKeys(tool.input_schema);
    const wrapper = { properties: { json: asJsonText(tool.input_schema) }, required: ['json'] };
    const strict = strictSchema(isWrapped ? wrapper : tool.input_schema);
    // The SDK's types name only a part of the schemas that it passes on.
    const schema = {
      parameters: (strict ?? tool.input_schema) as NonNullable<typeof strict>,
      strict: !!strict as true,
    };
    const made = agents.tool({
      name: tool.name,
      description: tool.description,
      ...schema,
      execute(args: unknown, _context?: unknown, details?: { toolCall?: { arguments: string }; signal?: AbortSignal }) {
        // The model's own text is passed on, because parsing it may have rounded a long number.
        const text = isWrapped ? (args as { json?: unknown }).json : undefined;
        return tool.call(text ?? details?.toolCall?.arguments ?? args, details?.signal);
      },
    });
    // The SDK turns a dash into an underscore, which could give two tools one name.
    return Object.assign(made, { name: tool.name });
  });
}
