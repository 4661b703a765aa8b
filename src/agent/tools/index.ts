import { TOOL_NAMES, type ToolName } from '../../domain/subagents/protocol';
import { bash } from './bash';
import { edit, read, write } from './files';
import { find, grep } from './search';
import type { Tool } from './tool';

export { runTool, type Tool, type ToolOutput, type Workspace } from './tool';

const TOOLS: Record<ToolName, Tool> = { read, write, edit, grep, find, bash };

/** An empty list keeps all. Unknown names are dropped, so `["none"]` keeps none. */
export function selectTools(names: string[] = []): Map<string, Tool> {
  const kept = TOOL_NAMES.filter((name) => names.length === 0 || names.includes(name));
  return new Map(kept.map((name) => [name, TOOLS[name]]));
}
