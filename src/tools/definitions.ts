import { createHash } from 'node:crypto';
import type { ParleyConfig } from '../config';
import { formOf } from '../config/action-form';
import type { ActionDefinition } from '../config/actions';
import { compileInput } from '../config/arguments';
import { callerFields, MAX_METADATA_BYTES } from '../domain/actions/bodies';
import { questionsBody } from '../domain/clarifications/bodies';
import { flag, identifier, jsonObject, list, object, optional, refine, text, type Shape } from '../domain/shared/shape';
import type { ToolCall, ToolDefinition, ToolQuery } from '../domain/tools/types';
import { turnFields, whyNoTurn } from '../domain/shared/turns';
import { flatSchema } from './flat-schema';

export const ASK_USER = 'ask_user';
export const WAIT = 'wait';

export const askArguments = object({ questions: questionsBody, context: optional(text({ blank: true })) });
export const waitArguments = object({ id: text() });

export interface ToolOptions {
  /** Whether a call may end before its outcome, so that the model needs the `wait` tool. Default false. */
  mayBePending?: boolean;
}

function describe(description: string, { mayBePending }: ToolOptions): string {
  return mayBePending
    ? `${description} If the result has the status "pending", call \`wait\` with its id.`
    : description;
}

export function askUserTool(options: ToolOptions = {}): ToolDefinition {
  const description =
    'Ask the user up to 10 questions and wait for the answers. Use it when you need a decision or a fact that only ' +
    'they have. Give a question `options` to choose from, or none for free text; `multiple` allows several. ' +
    'For a date, a number, an e-mail address, a link or a yes or no, give it a `schema` in place of options, such as ' +
    '{"type": "string", "format": "date"}, and its answer has a checked `value`. It cannot take a file. ' +
    '`context` tells the user why you ask.';
  return { name: ASK_USER, description: describe(description, options), input_schema: askArguments.schema() };
}

export function waitTool(): ToolDefinition {
  const description =
    'Go on waiting for a question or an action whose result was "pending". Call it as often as needed.';
  return { name: WAIT, description, input_schema: waitArguments.schema() };
}

/** Model providers refuse a dot in a tool's name, so it becomes `_`. A hash is added if that name is taken. */
function toolNameOf({ actions = [] }: ParleyConfig, code: string): string {
  const withoutDots = (name: string): string => name.replaceAll('.', '_');
  const name = withoutDots(code);
  const otherNames = actions.filter((other) => other.code !== code).map((other) => withoutDots(other.code));
  if (name === code || ![ASK_USER, ...otherNames].includes(name)) return name;
  return `${name.slice(0, 55)}_${createHash('sha256').update(code).digest('hex').slice(0, 8)}`;
}

/** The action whose tool has this name. */
export function actionNamed(config: ParleyConfig, name: string): ActionDefinition | undefined {
  return config.actions?.find(({ code }) => toolNameOf(config, code) === name);
}

export function actionTool(config: ParleyConfig, action: ActionDefinition, options: ToolOptions = {}): ToolDefinition {
  const caveat = formOf(action).has.approval
    ? "This proposes it, and waits. The business's policy may carry it out at once, or may first need the approval of " +
      'the customer or of staff, which you cannot give. Call it only when the customer wants it done.'
    : 'This only proposes it, and waits: the customer has to confirm it themselves.';
  return {
    name: toolNameOf(config, action.code),
    description: describe(`${action.description}\n\n${caveat}`, options),
    input_schema: flatSchema(compileInput(action.input).jsonSchema),
  };
}

/** Whatever the model wrote. A fault in it becomes a result for the model, so it must not fail the request. */
const modelArguments: Shape<unknown> = {
  read: (value) => value,
  schema: () => ({ description: "The tool's arguments, as an object or as JSON text" }),
};

export const toolQuery: Shape<ToolQuery> = refine(
  object({ customer_id: optional(identifier), customer_type: optional(identifier), suspend: optional(flag) }),
  (query) =>
    query.customer_type !== undefined && query.customer_id === undefined && 'needs customer_id with customer_type',
);

export const toolCallBody: Shape<ToolCall> = refine(
  object({
    session_id: identifier,
    customer: optional(object({ id: identifier, type: optional(identifier) })),
    arguments: optional(modelArguments),
    ...turnFields,
    metadata: optional(jsonObject(MAX_METADATA_BYTES)),
    seen: optional(list(text({ max: 2000 }), { max: 1000 })),
    recovered: optional(flag),
    caller: optional(object({ ...callerFields, metadata: optional(jsonObject(MAX_METADATA_BYTES)) })),
  }),
  whyNoTurn,
);
