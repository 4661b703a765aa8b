import { ruleFor } from '../../domain/actions/patterns';
import type { Customer } from '../../domain/actions/resource';
import { isAsyncIterable, isRecord } from '../../domain/shared/json';
import type { ToolResult } from '../../domain/tools/types';
import { checkOptions, type ParleyToolsOptions } from '../adapters/shared/run';
import type { Ending, Given } from './endings';
import { Guard } from './guard';
import type { GuardClient } from './lease';
import { checkRules, checkStrayOptions, type GuardRule, type Rules, type RulesFor } from './rules';

/* What `guard` is in every framework, and `guard` for plain functions. */

export interface GuardOptions<R = Rules> extends ParleyToolsOptions {
  /** Who confirms, and for whom the tools run. */
  customer: Customer;
  /** By a tool's name, or by a pattern with `*`. A tool with no rule needs the customer's confirmation. */
  rules?: R;
  /** Seconds after which a process that died while it ran a tool leaves the outcome unknown. Default 30. */
  leaseS?: number;
}

/** Makes one guarded call. `run` is given the approved input. */
export type Through = (
  input: unknown,
  run: (input: unknown) => Promise<Ending>,
  signal?: AbortSignal,
) => Promise<Given>;

/** Leaves out the tools that are denied, keeps those that are allowed, and wraps the rest. */
export async function guardEach<Tool>(
  parley: GuardClient,
  tools: [name: string, tool: Tool][],
  options: GuardOptions,
  wrap: (tool: Tool, through: Through, rule: GuardRule, name: string) => Tool | Promise<Tool>,
): Promise<[string, Tool][]> {
  if (!options?.customer) throw new TypeError('guard needs `customer`, such as { id: user.id }.');
  checkOptions('guard', options);
  const { rules = {}, sessionId, turnId, customer, waitS, leaseS, suspend, metadata, seen, ...others } = options;
  const names = tools.map(([name]) => name);
  checkStrayOptions(Object.keys(others), names);
  checkRules(rules, names);
  const onPending = options.onPending?.bind(options);
  const core = new Guard(parley, { sessionId, turnId, customer, waitS, leaseS, suspend, metadata, seen, onPending });

  const kept: [string, Tool][] = [];
  for (const [code, tool] of tools) {
    const rule = ruleFor(rules, code) ?? {};
    if (rule === 'allow') kept.push([code, tool]);
    if (typeof rule === 'string') continue;
    const through: Through = (input, run, signal) => {
      // An action's arguments are an object, so any other input is shown as its one field.
      const isObject = isRecord(input) && Object.prototype.toString.call(input) === '[object Object]';
      if (isObject || input === undefined) return core.call({ code, rule, run }, input ?? {}, { signal });
      return core.call({ code, rule, run: (args) => run(args.input) }, { input }, { signal });
    };
    kept.push([code, await wrap(tool, through, rule, code)]);
  }
  return kept;
}

/** The tools of a record, each with its name. A list's would be named "0" and "1", on their cards too. */
export function namedByKey<Tool>(tools: Record<string, Tool>): [string, Tool][] {
  if (!isRecord(tools) || Symbol.iterator in tools)
    throw new TypeError('This guard takes an object of tools by name, such as { refund }.');
  return Object.entries(tools);
}

/** The tools of a list, each with its name. */
export function namedInList<Tool>(tools: readonly { name: string }[]): [string, Tool][] {
  if (!Array.isArray(tools)) throw new TypeError('This guard takes a list of tools, such as [refund].');
  return tools.map((tool: { name: string }) => [tool.name, tool as Tool]);
}

export function cannotGuard(name: string, why: string): TypeError {
  return new TypeError(`${name} cannot be guarded, since ${why}. Give it the rule 'allow' or 'deny'.`);
}

/** The tool's own result, or else Parley's. The tool's own error is thrown. */
export function resultOf(given: Given): unknown {
  if (given.kind === 'error') throw given.error;
  return given.kind === 'value' ? given.value : given.result;
}

export function isAsyncGeneratorFunction(value: unknown): boolean {
  return Object.prototype.toString.call(value) === '[object AsyncGeneratorFunction]';
}

/**
 * Yields what `call` emits, as it comes, and then returns what it gave. The tool is never held up by a reader, so its
 * lease ends when its work does.
 */
export async function* relay(
  call: (emit: (part: unknown) => void) => Promise<Given>,
): AsyncGenerator<unknown, Given | undefined> {
  const parts: unknown[] = [];
  let hasEmitted = false;
  let isOver = false;
  let wake = (): void => {};
  const given = call((part) => {
    parts.push(part);
    hasEmitted = true;
    wake();
  });
  const end = (): void => {
    isOver = true;
    wake();
  };
  given.then(end, end);
  while (!isOver || parts.length > 0) {
    if (parts.length === 0) await new Promise<void>((resolve) => (wake = resolve));
    yield* parts.splice(0);
  }
  const last = await given;
  // The tool's own parts have said it all.
  return hasEmitted && last.kind === 'value' ? undefined : last;
}

type ToolFunction = (args: never, ...context: never[]) => unknown;

/** Each function may also give Parley's result. One that is denied is absent. */
export type Guarded<Tools extends Record<string, ToolFunction>> = {
  [Name in keyof Tools]: (
    ...args: Parameters<Tools[Name]>
  ) => ReturnType<Tools[Name]> extends AsyncIterable<infer Part>
    ? AsyncIterable<Part | ToolResult>
    : Promise<Awaited<ReturnType<Tools[Name]>> | ToolResult>;
};

async function* replay(parts: unknown[]): AsyncGenerator<unknown> {
  yield* parts;
}

function guardFunction(tools: object, name: string, tool: unknown, through: Through): unknown {
  if (typeof tool !== 'function') throw cannotGuard(name, 'it is not a function');
  const call = (input: unknown, context: unknown[], emit?: (part: unknown) => void): Promise<Given> => {
    if (context.some((extra) => extra !== undefined) && !isRecord(input))
      throw new TypeError(`${name} did not run: a guarded function takes its arguments as one object.`);
    return through(input, async (approved) => {
      const value: unknown = await Reflect.apply(tool, tools, [approved, ...context]);
      // A generator does its work only as it is read.
      if (!isAsyncIterable(value) || !('next' in value)) return { outcome: 'succeeded', value };
      const parts: unknown[] = [];
      for await (const part of value) {
        parts.push(part);
        emit?.(part);
      }
      return { outcome: 'succeeded', value: replay(parts), stored: parts };
    });
  };
  if (!isAsyncGeneratorFunction(tool))
    return async (input: unknown, ...context: unknown[]) => resultOf(await call(input, context));
  return async function* (input: unknown, ...context: unknown[]) {
    const rest = yield* relay((emit) => call(input, context, emit));
    if (rest?.kind === 'value') yield* rest.value as unknown[];
    else if (rest) yield resultOf(rest);
  };
}

/**
 * The same functions, each of which now waits for its approval and runs at most once. Call it once for each run of the
 * agent.
 *
 * @example
 * const tools = await guard(parley, { getUser, deleteUser }, { sessionId, turnId, customer, rules: { 'get*': 'allow' } });
 * const result = await tools.deleteUser({ id: 'u_1' });
 */
export async function guard<Tools extends Record<string, ToolFunction>>(
  parley: GuardClient,
  tools: Tools,
  options: GuardOptions<RulesFor<{ [Name in keyof Tools]: Parameters<Tools[Name]>[0] }>>,
): Promise<Guarded<Tools>> {
  return Object.fromEntries(
    await guardEach<unknown>(parley, namedByKey(tools), options as GuardOptions, (tool, through, _rule, name) =>
      guardFunction(tools, name, tool, through),
    ),
  ) as Guarded<Tools>;
}
