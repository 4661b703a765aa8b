import type * as LangChain from '@langchain/core/tools';
import { loadPeer } from '../shared/peer';
import { toolsForRun, type ParleyToolsOptions, type ToolClient } from '../shared/run';

export async function langChainTools(
  load: () => unknown,
  parley: ToolClient,
  options: ParleyToolsOptions,
): Promise<LangChain.DynamicStructuredTool[]> {
  const { DynamicStructuredTool } = (await loadPeer('@langchain/core', load)) as typeof LangChain;
  return (await toolsForRun(parley, options)).map((tool) => {
    const withSchema = (schema: object): LangChain.DynamicStructuredTool =>
      new DynamicStructuredTool({
        name: tool.name,
        description: tool.description,
        schema,
        func: (args: unknown, _run, config) => tool.call(args, config?.signal),
      });
    // LangChain throws when arguments miss the schema. So the model is shown the schema, but each call is handled by
    // a copy of the tool that accepts everything, and Parley reads and validates the arguments itself.
    const lenient = withSchema({});
    return Object.assign(withSchema(tool.input_schema), { call: lenient.call.bind(lenient) });
  });
}
