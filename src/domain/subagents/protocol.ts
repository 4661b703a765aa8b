import type { Json, JsonObject } from '../shared/json';
import { KIB } from '../shared/text';

/* The protocol between a worker and its child process: JSON-RPC 2.0, one message a line. */

export const RUN_METHOD = 'subagent/run';
/** A child's notification of the next piece of its reply. With `restart`, the pieces so far no longer count. */
export const TEXT_METHOD = 'subagent/text';

/** The tool by which a model asks a person. */
export const ASK_TOOL = 'ask_user';

export const PROTOCOLS = [
  'openai',
  'anthropic',
  'openai-responses',
  'google',
  'groq',
  'cerebras',
  'openrouter',
] as const;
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
  maxOutputTokens?: number;
  providerOptions?: Record<string, JsonObject>;
  /** The tools whose call pauses the run. */
  requestTools?: RequestTool[];
  /** The outcome of the request that an earlier child paused with, and the state that it gave. */
  resumed?: { outcome: Json; state: Json };
  /** Whether to send the reply's pieces as they come. */
  stream?: boolean;
}

export interface RequestTool {
  name: string;
  description: string;
  input_schema: JsonObject;
  /** The action that it proposes. Without one, it asks a question. */
  code?: string;
}

/**
 * The tools that are both allowed and asked for. If there are none it gives `['none']`, since a child reads `[]` as
 * all.
 */
export function toolsFor(allowed: readonly string[] = [], asked: readonly string[] = allowed): string[] {
  const tools = allowed.filter((name) => asked.includes(name));
  return tools.length > 0 ? tools : ['none'];
}
