import type * as LangChain from '@langchain/core/tools';
import type * as Schemas from '@langchain/core/utils/json_schema';
import { isAsyncIterable, isRecord, type JsonObject } from '../../domain/shared/json';
import { loadPeer } from '../adapters/shared/peer';
import type { Ending } from './endings';
import type { GuardClient } from './lease';
import { checkArgumentNames, SOME_KEY, withoutArgument, type GuardRule } from './rules';
import { cannotGuard, guardEach, namedInList, resultOf, type GuardOptions, type Through } from './tools';

type Sdk = typeof LangChain & typeof Schemas;
type Call = Parameters<LangChain.DynamicStructuredTool['func']>;

/** `_call` is a tool's own work, without the parsing and the callbacks that the guarded tool does in its place. */
interface Inner {
  _call(...call: Call): unknown;
}

const KEPT = [
  'name',
  'description',
  'returnDirect',
  'responseFormat',
  'verboseParsingErrors',
  'defaultConfig',
  'metadata',
  'extras',
  'tags',
  'callbacks',
] as const;

async function run(tool: Inner, ...[input, runManager, config]: Call): Promise<Ending> {
  let value = await tool._call(input, runManager, config);
  if (isAsyncIterable(value) && 'next' in value) {
    // A generator yields events, and returns its result.
    const events = value as AsyncGenerator<unknown, unknown>;
    let step = await events.next();
    for (; !step.done; step = await events.next()) await runManager?.handleToolEvent(step.value);
    value = step.value;
  }
  if (!isRecord(value) || !('tool_call_id' in value)) return { outcome: 'succeeded', value };
  // A `ToolMessage` answers this call alone, so only what it says is kept.
  return { outcome: value.status === 'error' ? 'errored' : 'succeeded', value, stored: value.content };
}

function guardTool(
  sdk: Sdk,
  tool: LangChain.StructuredTool,
  through: Through,
  rule: GuardRule,
  name: string,
): LangChain.StructuredTool {
  const inner = tool as unknown as Inner;
  if (typeof inner._call !== 'function') throw cannotGuard(name, 'it was not made with `tool()` or a tool class');
  const { keyArgument: key, redact } = rule;
  const whole = key !== undefined || redact ? (sdk.toJsonSchema(tool.schema) as JsonObject) : {};
  checkArgumentNames(name, rule, whole);

  async function func(...[input, runManager, config]: Call): Promise<unknown> {
    const given = await through(input, (approved) => run(inner, approved, runManager, config), config?.signal);
    const result = resultOf(given);
    return tool.responseFormat === 'content_and_artifact' && given.kind === 'parley' ? [result, undefined] : result;
  }

  const fields = {
    ...(Object.fromEntries(KEPT.map((field) => [field, tool[field]])) as Pick<typeof tool, (typeof KEPT)[number]>),
    func,
  };
  if (tool instanceof sdk.Tool) return new sdk.DynamicTool(fields as LangChain.DynamicToolInput);
  if (key === undefined) return new sdk.DynamicStructuredTool({ ...fields, schema: tool.schema });

  // The model is shown no key, and each call is parsed by the tool's own schema, with a stand-in that is later replaced.
  const keyed = new sdk.DynamicStructuredTool({ ...fields, schema: tool.schema });
  const withKey = (args: unknown): object => ({ ...(args as object), [key]: SOME_KEY });
  const call: typeof keyed.call = (input, ...rest) => {
    const isToolCall = isRecord(input) && input.type === 'tool_call';
    return keyed.call((isToolCall ? { ...input, args: withKey(input.args) } : withKey(input)) as typeof input, ...rest);
  };
  return Object.assign(new sdk.DynamicStructuredTool({ ...fields, schema: withoutArgument(whole, key) }), { call });
}

export async function guardLangChainTools<Tool extends { name: string }>(
  load: () => Promise<unknown[]> | unknown[],
  parley: GuardClient,
  tools: readonly Tool[],
  options: GuardOptions,
): Promise<Tool[]> {
  const sdk = Object.assign({}, ...(await loadPeer('@langchain/core', load))) as Sdk;
  const named = namedInList<LangChain.StructuredTool>(tools);
  const guarded = await guardEach(parley, named, options, (...each) => guardTool(sdk, ...each));
  return guarded.map(([, tool]) => tool as unknown as Tool);
}
