import { KIB } from '../shared/text';

/** What a worker and its child say to each other: JSON-RPC 2.0, one message a line. */

export const RUN_METHOD = 'subagent/run';

export const PROTOCOLS = ['openai', 'anthropic'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

export const TOOL_NAMES = ['read', 'write', 'edit', 'grep', 'find', 'bash'] as const;
export type ToolName = (typeof TOOL_NAMES)[number];

/** Bounds what either side holds in memory for one message. */
export const MAX_LINE_BYTES = 16 * KIB * KIB;

export const RPC_ERROR = {
  notJson: -32700,
  notRequest: -32600,
  unknownMethod: -32601,
  badParams: -32602,
  noProvider: -32603,
  runFailed: -32000,
} as const;

export interface RunParams {
  prompt: string;
  model: string;
  systemPrompt?: string;
  baseUrl?: string;
  protocol?: string;
  /** Empty or absent means all. */
  tools?: string[];
}

/** The `tools` of a request: those allowed that are also asked for. To the child an empty list would mean all. */
export function toolsFor(allowed: readonly string[] = [], asked: readonly string[] = allowed): string[] {
  const tools = allowed.filter((name) => asked.includes(name));
  return tools.length > 0 ? tools : ['none'];
}
