import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { isRecord, type JsonObject } from '../../domain/shared/json';
import type { ToolResult } from '../../domain/tools/types';
import { toolsForRun, type ParleyToolsOptions, type ToolClient } from './shared/run';

export { guard } from '../guard/ai-sdk';
export type { GuardRule, Rule, Rules } from '../guard/rules';
export type { GuardOptions } from '../guard/tools';
export type { ParleyToolsOptions, ToolResult };

/** The AI SDK 6 and 7 both take a Standard Schema, so this adapter depends on neither's own types. */
type InputSchema = StandardSchemaV1 & StandardJSONSchemaV1;

/** A tool in the AI SDK's form. */
export interface ParleyTool {
  description: string;
  inputSchema: InputSchema;
  execute(input: unknown, options?: { abortSignal?: AbortSignal }): Promise<ToolResult>;
}

/** The SDK closes every object to further fields, unless `additionalProperties` is a schema. */
function keepOpen(_key: string, value: unknown): unknown {
  if (!isRecord(value) || value.type !== 'object') return value;
  const isOpen = value.additionalProperties === true || (value.additionalProperties ?? value.properties) === undefined;
  return isOpen ? { ...value, additionalProperties: {} } : value;
}

/** It accepts everything, because Parley reads and validates the arguments itself. */
function toInputSchema(schema: JsonObject): InputSchema {
  const copy = (): JsonObject => JSON.parse(JSON.stringify(schema), keepOpen) as JsonObject;
  const jsonSchema = { input: copy, output: copy };
  return { '~standard': { version: 1, vendor: 'parley', validate: (value) => ({ value }), jsonSchema } };
}

/**
 * Parley's questions and actions as tools for the AI SDK 6 or 7. Call it once for each run of the agent.
 *
 * @example
 * const tools = await parleyTools(parley, { sessionId, turnId, customer: { id: 'cus_1' } });
 * await generateText({ model, tools, prompt, stopWhen: stepCountIs(8) });
 */
export async function parleyTools(
  parley: ToolClient,
  options: ParleyToolsOptions,
): Promise<Record<string, ParleyTool>> {
  const tools = await toolsForRun(parley, options);
  const entries = tools.map((tool): [string, ParleyTool] => [
    tool.name,
    {
      description: tool.description,
      inputSchema: toInputSchema(tool.input_schema),
      execute: (input, details) => tool.call(input, details?.abortSignal),
    },
  ]);
  return Object.fromEntries(entries);
}
