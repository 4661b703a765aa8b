import { realpath } from 'node:fs/promises';
import type { ModelMessage, ToolResultPart } from 'ai';
import type { RunParams } from '../domain/subagents/protocol';
import { withoutReasoning } from '../domain/subagents/reasoning';
import { Hooks } from './hooks';
import { loadHooks } from './hooks-file';
import { modelOf, type ToolCall } from './model';
import type { Provider } from './provider';
import { Shell } from './shell';
import { runTool, selectTools, type Tool, type ToolOutput, type Workspace } from './tools';
import { warn } from './warn';

/** Bounds the cost of a model that never stops calling tools. */
const MAX_STEPS = 50;
/** Bounds a Stop hook that can never be satisfied. */
const MAX_STOP_BLOCKS = 5;

async function perform(call: ToolCall, tool: Tool | undefined, place: Workspace, hooks: Hooks): Promise<ToolOutput> {
  if (call.fault !== undefined || !tool) return { ok: false, text: call.fault ?? 'There is no such tool.' };
  const about = { tool_name: call.toolName, tool_input: call.input };
  const { blocked } = await hooks.fire('PreToolUse', about);
  if (blocked !== undefined) return { ok: false, text: `A hook blocked this call: ${blocked}` };
  const output = await runTool(tool, call.input, place);
  const { notes } = await hooks.fire('PostToolUse', { ...about, tool_response: output.text });
  return { ...output, text: [output.text, ...notes].join('\n\n') };
}

async function converse(params: RunParams, provider: Provider, place: Workspace): Promise<string> {
  const tools = selectTools(params.tools);
  const hooks = new Hooks(await loadHooks(place.root), place);
  const ask = await modelOf(provider, params.systemPrompt, tools);
  const conversation: ModelMessage[] = [{ role: 'user', content: params.prompt }];
  let stopBlocks = 0;
  let lastText = '';

  for (let step = 1; step <= MAX_STEPS; step++) {
    const { text, calls, messages } = await ask(conversation);
    conversation.push(...messages);
    const said = withoutReasoning(text);
    if (said.trim() !== '') lastText = said;
    if (calls.length === 0) {
      const { blocked } = await hooks.fire('Stop');
      if (blocked === undefined) return lastText;
      if (++stopBlocks > MAX_STOP_BLOCKS) {
        warn(`A Stop hook has blocked ${MAX_STOP_BLOCKS} times in a row, so the run ends in spite of it.`);
        return lastText;
      }
      conversation.push({ role: 'user', content: blocked });
    } else if (step < MAX_STEPS) {
      // The last step's calls are not made, since the model would never learn what they did.
      const results: ToolResultPart[] = [];
      for (const call of calls) {
        const { toolCallId, toolName } = call;
        const { ok, text: value } = await perform(call, tools.get(toolName), place, hooks);
        const output = ok
          ? { type: 'text' as const, value }
          : { type: 'error-text' as const, value: `Error: ${value}` };
        results.push({ type: 'tool-result', toolCallId, toolName, output });
      }
      conversation.push({ role: 'tool', content: results });
      stopBlocks = 0;
    }
  }
  throw new Error(`The model had not finished after ${MAX_STEPS} steps. Give it a smaller task.`);
}

/** Lets the model call tools until it stops, and gives its last text. No process that it started outlives the run. */
export async function runLoop(params: RunParams, provider: Provider): Promise<string> {
  const root = await realpath(process.cwd());
  const shell = new Shell(root);
  try {
    return await converse(params, provider, { root, shell });
  } finally {
    shell.close();
  }
}
