import type * as Agents from '@openai/agents';
import type { JsonObject } from '../../domain/shared/json';
import { refusalResult } from '../../domain/tools/results';
import { loadPeer } from '../adapters/shared/peer';
import { outcomeOfThrow, type Ending } from './endings';
import type { GuardClient } from './lease';
import { checkArgumentNames, withoutArgument, type GuardRule } from './rules';
import { cannotGuard, guardEach, namedInList, resultOf, type GuardOptions, type Through } from './tools';

type Sdk = typeof Agents;
type Invocation = Parameters<Sdk['invokeFunctionTool']>[0];

/** What `tool()` gives in place of an error, unless it has an `errorFunction` of its own. */
const USUAL_ERROR = 'An error occurred while running the tool.';

/**
 * `tool()` turns a throw into text for the model, and tells only the call's span that it failed. The tool's own timeout
 * starts here, after the approval.
 */
async function invoke(agents: Sdk, { tool, ...call }: Invocation, rule: GuardRule): Promise<Ending> {
  const span = agents.getCurrentSpan();
  const setError = span?.setError.bind(span);
  let hasFailed = false;
  if (span && (span.spanData as { type: string }).type === 'function') {
    span.setError = (error) => {
      hasFailed = true;
      setError?.(error);
    };
  }
  const value: unknown = await agents.invokeFunctionTool({
    ...call,
    tool: { ...tool, timeoutBehavior: 'raise_exception' },
  });
  const isHidden = typeof value === 'string' && value.startsWith(USUAL_ERROR);
  if (!hasFailed && !isHidden) return { outcome: 'succeeded', value };
  const error = new Error(typeof value === 'string' ? value : JSON.stringify(value));
  const outcome = await outcomeOfThrow(error, rule);
  // The usual text may stand for a lost connection, so a rule that can find out is asked.
  const isUnknown =
    outcome === 'unknown_outcome' || (outcome === 'errored' && isHidden && rule.reconcile !== undefined);
  return isUnknown ? { outcome: 'unknown_outcome', error } : { outcome, value };
}

function guardTool(agents: Sdk, tool: Agents.Tool, through: Through, rule: GuardRule, name: string): Agents.Tool {
  if (tool.type !== 'function') throw cannotGuard(name, 'it is not a function tool');
  const schema = tool.parameters as JsonObject;
  checkArgumentNames(name, rule, schema);
  const guarded: typeof tool = {
    ...tool,
    parameters: (rule.keyArgument ? withoutArgument(schema, rule.keyArgument) : schema) as typeof tool.parameters,
    timeoutMs: undefined,
    async invoke(runContext, text, details) {
      let input: unknown;
      try {
        input = JSON.parse(text || '{}');
      } catch {
        return refusalResult(
          { code: 'invalid_request', message: 'The tool did not run, since its arguments are not JSON.' },
          '',
        );
      }
      const run = (approved: unknown): Promise<Ending> =>
        invoke(agents, { tool, runContext, input: JSON.stringify(approved), details }, rule);
      return resultOf(await through(input, run, details?.signal));
    },
  };
  // The tool checks its own output. The runner would check Parley's result against the same schema, and throw.
  const validator = Object.getOwnPropertySymbols(guarded).find(({ description }) =>
    description?.endsWith('OutputValidator'),
  );
  if (validator) Reflect.deleteProperty(guarded, validator);
  return guarded;
}

export async function guardOpenAiTools<Tool extends { name: string }>(
  load: () => unknown,
  parley: GuardClient,
  tools: readonly Tool[],
  options: GuardOptions,
): Promise<Tool[]> {
  const agents = (await loadPeer('@openai/agents', load)) as Sdk;
  const named = namedInList<Agents.Tool>(tools);
  const guarded = await guardEach(parley, named, options, (...each) => guardTool(agents, ...each));
  return guarded.map(([, tool]) => tool as unknown as Tool);
}
