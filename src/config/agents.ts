import { z } from 'zod';
import type { Actor, Attachment } from '../domain/rooms/log';
import type { Member, Settings } from '../domain/rooms/settings';
import { DAY_S } from '../domain/shared/time';
import { PROTOCOLS, TOOL_NAMES, type Protocol, type ToolName } from '../domain/subagents/protocol';
import { byKind } from './by-kind';
import { durationSchema, hookSchema, secretSchema, urlSchema, type Secret } from './shared';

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

export interface AgentContext {
  /** The same for every attempt at one run or turn. */
  taskId: string;
  /** In a room, the same for every turn of one member. */
  sessionId: string;
  prompt: string;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
  /** This and the fields below are present in a room only. */
  room?: AgentRoom;
  member?: Member;
  messages?: AgentMessage[];
  attachments?: Attachment[];
  /** True when the lead is asked who should answer, and not for an answer. */
  leadRouting?: boolean;
}

interface AgentOptions {
  /** Seconds that one run may take. Default 600. */
  timeoutS?: number;
  /** Whether a run that was lost may start again by itself. Default false. */
  retrySafe?: boolean;
}

/** A function on the worker. */
export interface FunctionAgent extends AgentOptions {
  run(ctx: AgentContext): string | Promise<string>;
}

/** A service that takes a signed POST of the context in snake_case, and gives `{text}`. */
export interface UrlAgent extends AgentOptions {
  url: string;
  secret: Secret;
}

/** A model loop in a child process. */
export interface ChildAgent extends AgentOptions {
  /** Required, unless a `command` does without it. */
  model?: string;
  /** Default: `openai` where there is a `baseUrl`, or else by the model's prefix. */
  protocol?: Protocol;
  baseUrl?: string;
  systemPrompt?: string;
  /** Default none. A `command` may have tools of its own. */
  tools?: readonly (ToolName | (string & {}))[];
  /** Default: a new empty directory for each run. */
  cwd?: string;
  /** Names of the worker's environment variables that the child gets. */
  env?: readonly string[];
  /** A program and its arguments, to run in place of Parley's own child. */
  command?: readonly string[];
}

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
};

const word = z.string('must be a string').min(1, 'must not be empty');
const variable = word.regex(/^[^=\0]+$/, 'must be the name of an environment variable, without its value');

const childSchema = z
  .strictObject({
    ...options,
    model: word.optional(),
    protocol: z.enum(PROTOCOLS, `must be ${PROTOCOLS.join(' or ')}`).optional(),
    baseUrl: urlSchema.optional(),
    systemPrompt: z.string('must be a string').optional(),
    tools: z.array(word, 'must be a list of tool names').optional(),
    cwd: word.optional(),
    env: z.array(variable, 'must be a list of variable names, such as ["OPENAI_API_KEY"]').optional(),
    command: z
      .array(z.string('must be a string'), 'must be a list: the program, then its arguments. No shell is used')
      .refine(([program]) => Boolean(program), 'must begin with a program')
      .optional(),
  })
  .refine(({ model, command }) => model ?? command, { path: ['model'], error: 'is required' })
  .refine(({ tools = [], command }) => command ?? tools.every((tool) => [...TOOL_NAMES, 'none'].includes(tool)), {
    path: ['tools'],
    error: `may name only ${TOOL_NAMES.join(', ')}`,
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

const COUNT = 'must be a whole number above 0';

export const maxSubagentsSchema = z.int(COUNT).positive(COUNT);
