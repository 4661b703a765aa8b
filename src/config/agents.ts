import { z } from 'zod';
import type { CreateClarification } from '../domain/clarifications/bodies';
import type { Actor, Attachment } from '../domain/rooms/log';
import type { Member, Settings } from '../domain/rooms/settings';
import type { Json, JsonObject } from '../domain/shared/json';
import { DAY_S } from '../domain/shared/time';
import { ASK_TOOL, PROTOCOLS, TOOL_NAMES, type Protocol, type ToolName } from '../domain/subagents/protocol';
import type { ToolResult } from '../domain/tools/types';
import { byKind, durationSchema, hookSchema, secretSchema, urlSchema, type Secret } from './shared';

/** The room in which a member takes its turn. */
export interface AgentRoom extends Pick<Settings, 'name' | 'purpose' | 'notes' | 'members'> {
  id: string;
}

/** A message of the thread that a member is asked to take part in. */
export interface AgentMessage {
  seq: number;
  actor: Actor;
  text: string;
  /** True if the member has not had a turn since it was posted. */
  new: boolean;
  attachments: Attachment[];
}

/**
 * What an agent gives in place of text, to ask a question or to propose an action. Parley waits for the outcome without
 * holding anything, and then calls the agent again with `ctx.resumed`.
 */
export type AgentPause = (
  | { ask: Omit<CreateClarification, 'session_id' | 'customer'> }
  | { propose: { code: string; arguments?: Record<string, unknown>; metadata?: JsonObject } }
) & {
  /** Posted before the request. */
  text?: string;
  /** Any JSON. It comes back as `ctx.resumed.state`. */
  state?: unknown;
};

/** What an agent is told when it is called again after a pause. */
export interface Resumed {
  /** What the same request gives as a tool. A request that was refused has the status `error`. */
  outcome: ToolResult;
  /** Null if the agent saved none. */
  state: Json;
}

/**
 * Text, text in pieces, or a pause. A generator may also return a pause, after the text that leads up to it.
 *
 * @example
 * async function* run(): AsyncGenerator<string> {
 *   yield 'Hello, ';
 *   yield 'world';
 * }
 */
export type AgentReply = string | AsyncIterable<string> | AgentPause;

/** What an agent is called with. */
export interface AgentContext {
  /** The same for every attempt at one run or turn. */
  taskId: string;
  /** In a room, the same for every turn of one member. */
  sessionId: string;
  prompt: string;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
  /** Present when the agent is called again after a pause. */
  resumed?: Resumed;
  /** This and the fields below are present in a room only. */
  room?: AgentRoom;
  threadId?: string;
  member?: Member;
  messages?: AgentMessage[];
  attachments?: Attachment[];
  /** True when the lead is asked who should answer, and not for an answer. */
  leadRouting?: boolean;
}

interface AgentOptions {
  /** Seconds that one run may take, not counting its pauses. Default 600. */
  timeoutS?: number;
  /** Whether a run that was lost may start again by itself. Default false. */
  retrySafe?: boolean;
  /** The codes of the actions that it may propose. Default none. */
  actions?: readonly string[];
  /** Seconds between heartbeats. A worker that is silent for twice as long, and at least 10 s, is lost. Default 5. */
  heartbeatS?: number;
}

/** An agent that is a function on the worker. */
export interface FunctionAgent extends AgentOptions {
  run(ctx: AgentContext): AgentReply | Promise<AgentReply>;
}

/** An agent that is a service. It takes a signed POST of the context in snake_case, and gives `{text}` or a pause. */
export interface UrlAgent extends AgentOptions {
  /** The type takes `process.env.NAME` as it is. The configuration's check refuses a URL that is unset. */
  url: string | undefined;
  secret: Secret;
}

/** An agent in a child process: a model that calls tools, or your own `command`. */
export interface ChildAgent extends AgentOptions {
  /** Required, unless a `command` does without it. */
  model?: string;
  /** Default: `openai` where there is a `baseUrl`, or else by the model's prefix. */
  protocol?: Protocol;
  baseUrl?: string;
  systemPrompt?: string;
  /** The most tokens that one reply of the model may have. Default: the provider's. */
  maxOutputTokens?: number;
  /** The AI SDK's, by provider, such as `{ openai: { reasoningEffort: 'low' } }`. */
  providerOptions?: Record<string, JsonObject>;
  /** Default none. `ask_user` lets the model ask a person. A `command` may have tools of its own. */
  tools?: readonly (ToolName | (string & {}))[];
  /** Default: a new empty directory for each run. */
  cwd?: string;
  /** Names of the worker's environment variables that the child gets. */
  env?: readonly string[];
  /** A program and its arguments, to run in place of Parley's own child. */
  command?: readonly string[];
}

/** One entry of `agents` in the configuration. */
export type AgentDefinition = FunctionAgent | UrlAgent | ChildAgent;

export const DEFAULT_AGENT_TIMEOUT_S = 600;
export const DEFAULT_MAX_SUBAGENTS = 4;

export function isChildAgent(agent: AgentDefinition): agent is ChildAgent {
  return !('run' in agent) && !('url' in agent);
}

const options = {
  // Node's timers hold a little under 25 days.
  timeoutS: durationSchema.max(24 * DAY_S, 'must be at most 24 days').optional(),
  retrySafe: z.boolean('must be true or false').optional(),
  actions: z.array(z.string('must be the code of an action'), 'must be a list of action codes').optional(),
  heartbeatS: durationSchema.max(DAY_S, 'must be at most a day').optional(),
};

const COUNT = 'must be a whole number above 0';
const OWN_TOOLS = [...TOOL_NAMES, ASK_TOOL];

const word = z.string('must be a string').min(1, 'must not be empty');
const variable = word.regex(/^[^=\0]+$/, 'must be the name of an environment variable, without its value');

const childSchema = z
  .strictObject({
    ...options,
    model: word.optional(),
    protocol: z.enum(PROTOCOLS, `must be one of ${PROTOCOLS.join(', ')}`).optional(),
    baseUrl: urlSchema.optional(),
    systemPrompt: z.string('must be a string').optional(),
    maxOutputTokens: z.int(COUNT).positive(COUNT).optional(),
    providerOptions: z
      .record(
        z.string(),
        z.record(z.string(), z.json(), 'must be an object of options'),
        'must be an object, by provider',
      )
      .optional(),
    tools: z.array(word, 'must be a list of tool names').optional(),
    cwd: word.optional(),
    env: z.array(variable, 'must be a list of variable names, such as ["OPENAI_API_KEY"]').optional(),
    command: z
      .array(z.string('must be a string'), 'must be a list: the program, then its arguments. No shell is used')
      .refine(([program]) => Boolean(program), 'must begin with a program')
      .optional(),
  })
  .refine(({ model, command }) => model ?? command, { path: ['model'], error: 'is required' })
  .refine(({ tools = [], command }) => command ?? tools.every((tool) => [...OWN_TOOLS, 'none'].includes(tool)), {
    path: ['tools'],
    error: `may name only ${OWN_TOOLS.join(', ')}`,
  });

const functionSchema = z.strictObject({ ...options, run: hookSchema<FunctionAgent['run']>() });
const remoteSchema = z.strictObject({ ...options, url: urlSchema, secret: secretSchema });

export const agentSchema = byKind<AgentDefinition>(
  'must be an object with run, with url and secret, or with model',
  (agent) => {
    if ('run' in agent) return functionSchema;
    if ('url' in agent) return remoteSchema;
    return 'model' in agent || 'command' in agent ? childSchema : undefined;
  },
);

export const maxSubagentsSchema = z.int(COUNT).positive(COUNT);
