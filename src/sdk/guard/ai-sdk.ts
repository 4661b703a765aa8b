import type * as Ai from 'ai';
import { isAsyncIterable, isRecord, type JsonObject } from '../../domain/shared/json';
import { loadPeer } from '../adapters/shared/peer';
import type { Given } from './endings';
import type { GuardClient } from './lease';
import { checkArgumentNames, SOME_KEY, withoutArgument, type GuardRule, type RulesFor } from './rules';
import { toJson } from './stored';
import {
  cannotGuard,
  guardEach,
  isAsyncGeneratorFunction,
  namedByKey,
  relay,
  resultOf,
  type GuardOptions,
  type Through,
} from './tools';

interface Details {
  toolCallId?: string;
  abortSignal?: AbortSignal;
}

/** What `guard` reads of a tool, which is the same in the AI SDK 6 and 7. */
interface AiTool {
  inputSchema?: unknown;
  execute?(input: unknown, details?: Details): unknown;
  toModelOutput?(call: { toolCallId?: string; input: unknown; output: unknown }): unknown;
}

type InputOf<Tool> = Tool extends { execute?: infer Execute } ? FirstParameter<Execute> : never;
type FirstParameter<Call> = Call extends (input: infer Input, details: never) => unknown ? Input : never;

/** By its shape, since it may have been saved with a chat's messages and read back. */
function isParleysResult(output: unknown): boolean {
  if (!isRecord(output) || typeof output.instruction !== 'string') return false;
  return output.status === 'error' || (typeof output.status === 'string' && String(output.id).startsWith('act'));
}

/** Has no JSON form, so that only the status is kept. */
const NOTHING_TO_KEEP = Symbol('nothing to keep');

/**
 * What to store of a result. After a restart `toModelOutput` gets its JSON, in which a date or a buffer is text. Where that
 * would throw, or tell the model something else, what the model was told is stored instead.
 */
async function toKeep(tool: AiTool, input: unknown, output: unknown, { toolCallId }: Details = {}): Promise<unknown> {
  if (!tool.toModelOutput) return output;
  const tell = async (result: unknown): Promise<unknown> =>
    await tool.toModelOutput?.({ toolCallId, input, output: result });
  try {
    const { json, isExact } = toJson(output);
    if (isExact && output !== undefined) return output;
    const told = await tell(output);
    if (JSON.stringify(told) === JSON.stringify(await tell(json).catch(() => undefined))) return output;
    return toJson(told).isExact ? { parley_model_output: told } : NOTHING_TO_KEEP;
  } catch {
    // The tool has run, so no fault of this is its error.
    return NOTHING_TO_KEEP;
  }
}

/** The tool's schema without its `keyArgument`. Only a rule that names an argument needs the SDK's own code. */
async function schemaFor({ inputSchema }: AiTool, rule: GuardRule, name: string): Promise<unknown> {
  const { keyArgument: key, redact } = rule;
  if (key === undefined && !redact) return inputSchema;
  const ai = (await loadPeer('ai', () => import('ai'))) as unknown as typeof Ai;
  const schema = ai.asSchema(inputSchema as Ai.FlexibleSchema<unknown>);
  const whole = (await schema.jsonSchema) as JsonObject;
  checkArgumentNames(name, rule, whole);
  if (key === undefined) return inputSchema;
  return ai.jsonSchema(withoutArgument(whole, key), {
    async validate(value) {
      const checked = await schema.validate?.({ ...(value as object), [key]: SOME_KEY });
      if (!checked?.success) return checked ?? { success: true, value };
      const { [key]: _key, ...rest } = checked.value as Record<string, unknown>;
      return { success: true, value: rest };
    },
  });
}

async function guardTool(tool: AiTool, through: Through, rule: GuardRule, name: string): Promise<AiTool> {
  if (typeof tool.execute !== 'function') throw cannotGuard(name, 'it has no `execute` and so runs elsewhere');
  const call = (input: unknown, details?: Details, emit?: (part: unknown) => void): Promise<Given> =>
    through(
      input,
      async (approved) => {
        const output = tool.execute?.(approved, details);
        let value: unknown;
        // The last part of a streamed result is the result.
        if (isAsyncIterable(output)) for await (value of output) emit?.(value);
        else value = await output;
        return { outcome: 'succeeded', value, stored: await toKeep(tool, approved, value, details) };
      },
      details?.abortSignal,
    );

  const guarded: AiTool = { ...tool, inputSchema: await schemaFor(tool, rule, name) };
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is only looked at.
  guarded.execute = isAsyncGeneratorFunction(tool.execute)
    ? async function* (input, details) {
        const rest = yield* relay((emit) => call(input, details, emit));
        if (rest) yield resultOf(rest);
      }
    : async (input, details) => resultOf(await call(input, details));
  if (tool.toModelOutput) {
    guarded.toModelOutput = (made) => {
      const { output } = made;
      if (isRecord(output) && 'parley_model_output' in output) return output.parley_model_output;
      return isParleysResult(output) ? { type: 'json', value: output } : tool.toModelOutput?.(made);
    };
  }
  return guarded;
}

/**
 * The same tools for the AI SDK 6 or 7, each of which now waits for its approval and runs at most once. Call it once for
 * each run of the agent.
 *
 * @example
 * const tools = await guard(parley, myTools, { sessionId, turnId, customer: { id: 'cus_1' }, rules: { 'get*': 'allow' } });
 * await generateText({ model, tools, prompt, stopWhen: stepCountIs(8) });
 */
export async function guard<Tools extends Record<string, object>>(
  parley: GuardClient,
  tools: Tools,
  options: GuardOptions<RulesFor<{ [Name in keyof Tools]: InputOf<Tools[Name]> }>>,
): Promise<Tools> {
  return Object.fromEntries(
    await guardEach<AiTool>(parley, namedByKey(tools), options as GuardOptions, guardTool),
  ) as Tools;
}
