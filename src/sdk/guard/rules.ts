import { bestPatterns } from '../../domain/actions/patterns';
import type { Customer } from '../../domain/actions/resource';
import { readPolicy } from '../../domain/approvals/policy';
import { isRecord, type JsonObject } from '../../domain/shared/json';

type MaybePromise<T> = T | Promise<T>;
export type Arguments = Record<string, unknown>;

/** One stage of an approval, as for an action. */
export interface GuardStage {
  by: string | readonly string[];
  count?: number;
  timeoutS?: number;
  remindAfterS?: readonly number[];
  escalate?: { afterS: number; to: string | readonly string[] };
}

export interface ReconcileContext {
  actionId: string;
  /** What the tool was given as its `keyArgument`. */
  idempotencyKey: string;
  sessionId: string;
  customer: Customer;
  /** The attempt that is asked about, from 1. */
  attempt: number;
  deadline: Date;
  /** Aborts at `deadline`. */
  signal: AbortSignal;
}

/** Work that a tool has only set going. `ref` is its provider's name for it, by which a webhook can find the action. */
export interface Pending {
  message?: string;
  ref?: string;
}

export type Finding =
  | { outcome: 'applied' | 'refused' | 'errored'; message?: string; data?: unknown }
  | ({ outcome: 'pending' } & Pending)
  /** `safeToRetry` vouches that the old attempt can no longer commit. */
  | { outcome: 'not_applied'; safeToRetry?: boolean }
  | { outcome: 'unknown' };

/** How one tool is guarded. Hooks are declared as methods, so that each may name its own tool's arguments. */
export interface GuardRule<Args = Arguments> {
  /** With an empty list the tool runs at most once, and nobody is asked. Default: the customer confirms. */
  approval?: readonly GuardStage[] | { hook(args: Args): MaybePromise<readonly GuardStage[]> }['hook'];
  /** What people are asked. Default: the tool's name and every argument. */
  preview?(args: Args): MaybePromise<string>;
  /** What makes two calls the same. Default: the customer and the arguments. */
  dedupeKey?(args: Args): unknown;
  /** Seconds in which the same call again needs a person's confirmation. Default 86,400. */
  repeatWindowS?: number;
  /** Lets people allow the tool for the session. A function says whether the arguments that they approved cover these. */
  remember?: boolean | { hook(granted: Args, args: Args): MaybePromise<boolean> }['hook'];
  /** True if this error means that nothing happened. */
  refusedIf?(error: unknown): MaybePromise<boolean>;
  /** Says that this result finishes later, so that the action is `submitted`. Default: its `outcome` is `pending`. */
  pendingIf?(result: unknown): MaybePromise<Pending | boolean | undefined>;
  /** Finds out whether a call that is submitted, or whose outcome is unknown, had its effect. */
  reconcile?(ctx: ReconcileContext, args: Args): MaybePromise<Finding>;
  /** An argument that is hidden from the model, and filled with the action's idempotency key. */
  keyArgument?: string;
  /** Arguments that are stored and shown only as a hash. `card.number` names one inside another. */
  redact?: readonly string[];
}

export type Rule<Args = Arguments> = 'allow' | 'deny' | GuardRule<Args>;
/** By a tool's name, or by a pattern with `*`. */
export type Rules = Readonly<Record<string, Rule>>;

/** A tool's input as a plain record, or `Arguments` if it is no such thing. */
type ArgumentsOf<Input, Plain = { [Key in keyof Input]: Input[Key] }> = unknown extends Input
  ? Arguments
  : [Input] extends [never]
    ? Arguments
    : [Plain] extends [Arguments]
      ? Plain
      : Arguments;
/** Rules whose hooks get the argument types of the tool that they name. `Inputs` has each tool's input, by its name. */
export type RulesFor<Inputs> = {
  readonly [Name in keyof Inputs | `${string}*${string}`]?: Rule<
    Name extends keyof Inputs ? ArgumentsOf<Inputs[Name]> : Arguments
  >;
};

type Check = [expected: string, passes: (value: unknown) => boolean];
const isName = (value: unknown): boolean => typeof value === 'string' && value !== '';
const hook: Check = ['a function', (value) => typeof value === 'function'];
const KEYS = new Map<string, Check>([
  ['approval', ['a list of stages, or a function', (value) => Array.isArray(value) || typeof value === 'function']],
  ['preview', hook],
  ['dedupeKey', hook],
  ['repeatWindowS', ['a whole number, 0 or more', (value) => Number.isSafeInteger(value) && Number(value) >= 0]],
  ['remember', ['true, false or a function', (value) => typeof value === 'boolean' || typeof value === 'function']],
  ['refusedIf', hook],
  ['pendingIf', hook],
  ['reconcile', hook],
  ['keyArgument', ["an argument's name", isName]],
  ['redact', ["a list of arguments' names", (value) => Array.isArray(value) && value.every(isName)]],
]);

/** What is wrong with a list of stages, if anything. */
export function faultOfStages(stages: unknown): string | undefined {
  const read = readPolicy(stages, 1);
  return read.ok ? undefined : read.issues.map(({ path, message }) => `\`${path}\` ${message}`).join(', and ');
}

function faultOf(rule: unknown): string | undefined {
  if (rule === 'allow' || rule === 'deny') return undefined;
  if (!isRecord(rule)) return "it must be 'allow', 'deny' or an object";
  for (const [key, value] of Object.entries(rule)) {
    const [expected, passes] = KEYS.get(key) ?? [];
    if (key === 'limits')
      return "`limits` belong in Parley's configuration, under `guards`, where no agent can change them";
    if (!passes) return `\`${key}\` is not one of ${[...KEYS.keys()].join(', ')}`;
    if (value !== undefined && !passes(value)) return `\`${key}\` must be ${expected}`;
  }
  return Array.isArray(rule.approval) ? faultOfStages(rule.approval) : undefined;
}

/** Throws one line for a rule that is malformed, matches no tool, or ties with a different rule. */
export function checkRules(rules: Rules, names: readonly string[]): void {
  if (!isRecord(rules)) throw new TypeError("`rules` must be an object, with tools' names or patterns as its keys.");
  for (const [pattern, rule] of Object.entries(rules)) {
    const fault = faultOf(rule);
    if (fault) throw new TypeError(`The rule "${pattern}" is not valid: ${fault}.`);
    if (!names.some((name) => bestPatterns([pattern], name).length > 0))
      throw new TypeError(`The rule "${pattern}" matches no tool. The tools are: ${names.join(', ') || 'none'}.`);
  }
  for (const name of names) {
    const [first = '', ...tied] = bestPatterns(Object.keys(rules), name);
    const rival = tied.find((pattern) => rules[pattern] !== rules[first]);
    if (rival !== undefined)
      throw new TypeError(`The rules "${first}" and "${rival}" fit ${name} equally well. Give it a rule of its own.`);
  }
}

/** Stands for the `keyArgument` while the other arguments are validated. */
export const SOME_KEY = '00000000-0000-4000-8000-000000000000';

/** A tool's JSON Schema without its `keyArgument`. */
export function withoutArgument(schema: JsonObject, key: string): JsonObject {
  const { [key]: _hidden, ...properties } = isRecord(schema.properties) ? schema.properties : {};
  const { required } = schema;
  return {
    ...schema,
    properties,
    ...(Array.isArray(required) && { required: required.filter((name) => name !== key) }),
  };
}

/** False if the schema shows that nothing is at `path`. A list stands for each of its items. */
function mayHold(schema: unknown, path: string): boolean {
  if (!isRecord(schema)) return true;
  const { properties, additionalProperties, items, anyOf, oneOf, type } = schema;
  const [key = '', ...rest] = path.split('.');
  if (isRecord(properties)) {
    if (Object.hasOwn(properties, path)) return true;
    if (Object.hasOwn(properties, key)) return mayHold(properties[key], rest.join('.'));
  }
  const branches = anyOf ?? oneOf;
  if (Array.isArray(branches)) return branches.some((branch) => mayHold(branch, path));
  if (Object.keys(properties ?? {}).length > 0) return Boolean(additionalProperties ?? schema.allOf);
  return items === undefined ? type !== 'null' : mayHold(items, path);
}

/**
 * Throws if a rule names an argument that the tool lacks. A mistyped `redact` would store the secret, and a `keyArgument`
 * inside another argument would never be filled.
 */
export function checkArgumentNames(tool: string, { keyArgument, redact = [] }: GuardRule, schema: JsonObject): void {
  const { properties } = schema;
  if (!isRecord(properties)) return;
  const lacksKey = keyArgument !== undefined && !Object.hasOwn(properties, keyArgument);
  const unknown = lacksKey ? keyArgument : redact.find((path) => !mayHold({ properties }, path));
  if (unknown === undefined) return;
  const known = Object.keys(properties).join(', ') || 'none';
  const hint = lacksKey
    ? 'A `keyArgument` cannot be inside another argument.'
    : "Write a path as `card.number`, with no index for a list's items.";
  throw new TypeError(
    `The rule for ${tool} names "${unknown}", which is not one of its arguments (${known}).${unknown.includes('.') ? ` ${hint}` : ''}`,
  );
}

/** Throws for a rule that stands beside `rules`, where it would guard nothing. */
export function checkStrayOptions(keys: readonly string[], names: readonly string[]): void {
  const stray = keys.find(
    (key) =>
      KEYS.has(key) ||
      /^(rules?|guards?|allow|deny|limits)$/i.test(key) ||
      names.some((name) => bestPatterns([key], name).length > 0),
  );
  if (stray !== undefined)
    throw new TypeError(
      `guard has no option \`${stray}\`. Give each tool's rule under \`rules\`, by its name or a pattern.`,
    );
}
