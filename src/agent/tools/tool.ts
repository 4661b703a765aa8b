import type { z } from 'zod';
import { causeOf } from '../../domain/shared/failures';
import { cutToBytes, KIB } from '../../domain/shared/text';
import type { Shell } from '../shell';

export interface Workspace {
  /** The real path of the working directory. */
  root: string;
  shell: Shell;
}

export interface Tool<Input = unknown> {
  description: string;
  input: z.ZodType<Input>;
  /** Throws to tell the model of a failure. A file tool stops when `signal` aborts; `bash` keeps its own time. */
  run(input: Input, workspace: Workspace, signal: AbortSignal): Promise<string>;
}

export interface ToolOutput {
  ok: boolean;
  text: string;
}

/** About 12,000 tokens, so that a few results cannot fill a model's context. */
const MAX_OUTPUT_BYTES = 48 * KIB;
const FILE_TOOL_TIMEOUT_MS = 30_000;

/** Ties the type of `run` to the schema. */
export function defineTool<Input>(tool: Tool<Input>): Tool {
  return tool;
}

function capped(text: string): string {
  const start = cutToBytes(text, MAX_OUTPUT_BYTES);
  return start === text ? text : `${start}\n[Cut at ${MAX_OUTPUT_BYTES / KIB} KiB. Ask for less at a time.]`;
}

/** `input` has passed the tool's schema. A failure is an output like any other, for the model to act on. */
export async function runTool(tool: Tool, input: unknown, workspace: Workspace): Promise<ToolOutput> {
  try {
    const text = await tool.run(input, workspace, AbortSignal.timeout(FILE_TOOL_TIMEOUT_MS));
    return { ok: true, text: capped(text) || '(nothing)' };
  } catch (error) {
    return { ok: false, text: capped(error instanceof Error ? error.message : causeOf(error)) };
  }
}
