import { z } from 'zod';
import { TOOL_NAMES, type ToolName } from '../../domain/subagents/protocol';
import { edit, read, write } from './files';
import { find, grep } from './search';
import { defineTool, type Tool } from './tool';

/** Enough for a build or a test run, within a run's own default of ten minutes. */
const DEFAULT_TIMEOUT_S = 120;
const MAX_TIMEOUT_S = 600;

const bash = defineTool({
  description: 'Runs a shell command in the working directory and gives its output. Each call is a new shell.',
  input: z.object({
    command: z.string().min(1),
    timeout_s: z.number().positive().max(MAX_TIMEOUT_S).nullish().describe(`Default ${DEFAULT_TIMEOUT_S}`),
  }),
  async run({ command, timeout_s }, { shell }) {
    const timeoutS = timeout_s ?? DEFAULT_TIMEOUT_S;
    const { status, timedOut, stdout, stderr } = await shell.run(command, timeoutS);
    const output = [stdout, stderr].filter(Boolean).join('\n');
    if (timedOut) throw new Error(`The command timed out after ${timeoutS} s and was killed.\n${output}`);
    if (status !== 0) throw new Error(`The command ended with status ${status}.\n${output}`);
    return output;
  },
});

export { runTool, type Tool, type ToolOutput, type Workspace } from './tool';

const TOOLS: Record<ToolName, Tool> = { read, write, edit, grep, find, bash };

/** An empty list keeps all. Unknown names are dropped, so `["none"]` keeps none. */
export function selectTools(names: string[] = []): Map<string, Tool> {
  const kept = TOOL_NAMES.filter((name) => names.length === 0 || names.includes(name));
  return new Map(kept.map((name) => [name, TOOLS[name]]));
}
