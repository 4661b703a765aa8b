import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import type { Customer } from '../domain/actions/resource';
import type { ActionWorkflow, CountedVote } from '../domain/actions/work';
import type { Decision } from '../domain/replies';
import { isRecord, type Json, type JsonObject } from '../domain/shared/json';
import { byKind, durationSchema, hookSchema, limitsSchema, secretSchema, urlSchema, type Secret } from './shared';

/** The first argument of each hook of an action. */
export interface ActionContext {
  actionId: string;
  /** The same for every attempt, retry and reset of this action. No other action has it. */
  idempotencyKey: string;
  sessionId: string;
  customer: Customer;
  /** What came with the proposal. */
  metadata: JsonObject | null;
  /** What `bindConfirmation` returned. */
  binding: Json;
  /**
   * Who confirmed last, or null if the policy asked nobody. In `authorizeConfirmation` and `reviewAmendment`, who is
   * trying to decide.
   */
  confirmedBy: string | null;
  /** The `metadata` of the confirming request. */
  confirmation: JsonObject | null;
  /** Every vote that counts so far, in order. */
  approvals: CountedVote[];
  /** The attempt being made or asked about, from 1. It is 0 before execution. */
  attempt: number;
  /** When this call's time is up. `execute` is never entered later. */
  deadline: Date;
  /** Aborts at `deadline`. */
  signal: AbortSignal;
}

/** What `execute` returns when it has succeeded. */
export interface ActionResult {
  /** For the customer. */
  message: string;
  /** Stored as JSON. */
  data?: unknown;
}

/** What `execute` or `reconcile` returns for an attempt that has not simply succeeded. */
export type OtherResult =
  /** It has been accepted, and finishes later. `ref` is the provider's name for it, by which a webhook can find it. */
  | ({ outcome: 'pending'; ref?: string } & ActionResult)
  /** Nothing happened, and nothing will. */
  | { outcome: 'refused'; message: string }
  /** It went wrong, and some of it may stand. `message` says what. */
  | ({ outcome: 'errored' } & ActionResult);

/** What `reconcile` found out about an attempt that is pending, or whose reply was lost. */
export type Reconciliation =
  | ({ outcome: 'applied' } & ActionResult)
  | OtherResult
  /** `safeToRetry` vouches that the old attempt can no longer commit. */
  | { outcome: 'not_applied'; safeToRetry?: boolean }
  | { outcome: 'unknown' };

type Arguments = Record<string, unknown>;
export type MaybePromise<T> = T | Promise<T>;

/**
 * One step of an action's approval. A name is `customer`, `user:ID` or `group:NAME`.
 *
 * @example
 * const managers: Stage = {
 *   by: 'group:managers',
 *   count: 2,
 *   remindAfterS: [3600],
 *   escalate: { afterS: 86_400, to: 'group:directors' },
 * };
 */
export interface Stage {
  /** Who may decide. */
  by: string | readonly string[];
  /** How many different people must confirm. Default 1. */
  count?: number;
  /** Seconds from the stage's opening until the action expires. Default: `confirmTtlS` if `by` names the customer, else 3 days. */
  timeoutS?: number;
  /** Seconds from the stage's opening. Each emits `action.reminder`. */
  remindAfterS?: readonly number[];
  /** From `afterS` seconds after the stage's opening, `to` may decide too. */
  escalate?: { afterS: number; to: string | readonly string[] };
}

/** Declared as a method, so that an action with its own argument type fits in the configuration's list. */
type SumHook<Args> = { hook(args: Args): number }['hook'];

/**
 * A bound on what actions may add up to in a rolling window. Limits with one `name` are one budget, across actions.
 *
 * @example
 * const hourly: Limit = { name: 'hourly', windowS: 3600, max: 100, over: 'refuse' };
 */
export interface Limit<Args = Arguments> {
  name: string;
  /** Pure. What an action counts for: a finite number of 0 or more. Default 1. */
  sum?: SumHook<Args>;
  /** Whose budget it is. Default: everybody's. */
  per?: 'customer' | 'session';
  windowS: number;
  /** Reaching it is within the limit. */
  max: number;
  /** The stages that an action over the limit must pass after its policy's. */
  over: readonly Stage[] | 'refuse';
}

/** Judges a typed reply that Parley finds unclear. Any other result, a throw or a timeout leaves it unclear. */
export type InterpretReply = (reply: { text: string; prompt: string; signal: AbortSignal }) => MaybePromise<Decision>;

/** Declared as a method, so that an action with its own argument type fits in the configuration's list. */
type ApprovalHook<Args> = {
  hook(ctx: ActionContext, args: Args): MaybePromise<readonly Stage[]>;
}['hook'];

/** Whether an action takes grants, or whether one that was given for `granted` covers `args`. */
export type Remember<Args = Arguments> = boolean | { hook(granted: Args, args: Args): MaybePromise<boolean> }['hook'];

export const rememberSchema = z.custom<Remember>(
  (value) => typeof value === 'boolean' || typeof value === 'function',
  'must be true, false or a function',
);

export const approvalSchema = z.custom(
  (value) => Array.isArray(value) || typeof value === 'function',
  'must be a list of stages, or a function',
);

export interface ActionOptions<Args = Arguments> {
  code: string;
  description: string;
  /** A Standard Schema, such as zod's, or a JSON Schema. The hooks get its output, stored as JSON and read back. */
  input: StandardSchemaV1<unknown, Args> | object;
  /** Default: every customer. */
  customerTypes?: readonly string[];
  /** Pure. True if this text plainly asks for the action. */
  matchIntent?(text: string): boolean;
  /** Pure. What makes two proposals the same. Default: the customer and the arguments. */
  dedupeKey?(customer: Customer, args: Args): unknown;
  /** Seconds after a twin took effect in which a proposal is a repeat, which a person must confirm. Default 86,400. */
  repeatWindowS?: number;
  /**
   * Lets a confirm have `remember_s`, and so stand for later proposals in its session. A function says whether the
   * arguments that were approved cover these. It needs a database. Default: off.
   */
  remember?: Remember<Args>;
  /**
   * The stages that the action must pass, or a hook that gives them after `preview`. With an empty list, the action
   * executes at once. Default: the customer confirms.
   */
  approval?: readonly Stage[] | ApprovalHook<Args>;
  /** They need a database. */
  limits?: readonly Limit<Args>[];
  /** Default: the configuration's. */
  interpretReply?: InterpretReply;
  /** Seconds that the customer has to confirm. Default 900. */
  confirmTtlS?: number;
  /** Seconds that one call of a hook may take. Default 30. */
  timeoutS?: number;
  /** Attempts made before the action stops as `retryable_failed` and waits for an operator. Default 3. */
  maxAttempts?: number;
  /** Seconds after an attempt's deadline before Parley trusts a `not_applied` from `reconcile`. Default 30. */
  settleS?: number;
  /** Seconds for which Parley keeps calling `reconcile` while the outcome is unknown or pending. Default 86,400. */
  reconcileForS?: number;
  /** Replies that confirm. Default: the configuration's list, or else Parley's. */
  confirmWords?: readonly string[];
  /** Replies that decline. Default: the configuration's list, or else Parley's. */
  declineWords?: readonly string[];
}

/** The functions of yours that Parley calls in the life of an action. */
export interface ActionHooks<Args = Arguments> {
  /** Read-only checks. Returns the exact prompt that the customer confirms. */
  preview(ctx: ActionContext, args: Args): MaybePromise<string>;
  /** Runs after `preview`. Returns JSON that later hooks get as `ctx.binding`. */
  bindConfirmation?(ctx: ActionContext, args: Args): unknown;
  /** Returns true to allow `ctx.confirmedBy`. Anything else, or a refusal, denies. */
  authorizeConfirmation?(ctx: ActionContext, args: Args): MaybePromise<boolean | undefined>;
  /** Lets people amend the arguments. `keep` leaves earlier stages' votes standing, and `reconfirm` starts over. */
  reviewAmendment?(ctx: ActionContext, before: Args, after: Args): MaybePromise<'keep' | 'reconfirm' | 'refuse'>;
  /** Reloads and checks its state, then commits. */
  execute(ctx: ActionContext, args: Args): MaybePromise<ActionResult | OtherResult>;
  /** Finds out whether attempts up to `ctx.attempt` had their effect. */
  reconcile?(ctx: ActionContext, args: Args): MaybePromise<Reconciliation>;
}

/** An action whose hooks are functions that run on the worker. */
export interface FunctionAction<Args = Arguments> extends ActionOptions<Args>, ActionHooks<Args> {}

/** An action that is carried out by a Temporal workflow of yours, which gets what a URL host's `execute` would. */
export interface WorkflowAction<Args = Arguments> extends ActionOptions<Args>, Omit<ActionHooks<Args>, 'execute'> {
  workflow: ActionWorkflow;
}

/** The one argument of an action's workflow. */
export interface ActionWorkflowInput<Args = Arguments> {
  code: string;
  arguments: Args;
  action_id: string;
  idempotency_key: string;
  session_id: string;
  customer: Customer;
  metadata: JsonObject | null;
  binding: Json;
  confirmed_by: string | null;
  confirmation: JsonObject | null;
  approvals: CountedVote[];
  attempt: number;
}

/**
 * An action whose hooks are served over signed HTTP.
 *
 * @example
 * const refund: UrlAction = {
 *   code: 'refund',
 *   description: 'Refund an order',
 *   input: z.object({ order_id: z.string() }),
 *   url: process.env.SHOP_URL,
 *   secret: process.env.SHOP_SECRET,
 * };
 */
export interface UrlAction<Args = Arguments> extends ActionOptions<Args> {
  /** An unset environment variable is allowed by this type, and refused at start. */
  url: string | undefined;
  secret: Secret;
  /** The optional hooks that the host serves. Default: none. */
  hooks?: readonly ('bind' | 'authorize' | 'reconcile' | 'approval' | 'amend')[];
  /** Is started in place of the host's `execute`. */
  workflow?: ActionWorkflow;
}

/** One entry of the configuration's `actions`. */
export type ActionDefinition<Args = Arguments> = FunctionAction<Args> | WorkflowAction<Args> | UrlAction<Args>;

/**
 * Returns `action` unchanged, with types: the hooks' `args` are inferred from a zod `input`, and a test can call them.
 *
 * @example
 * const refund = defineAction({
 *   code: 'refund',
 *   description: 'Refund an order',
 *   input: z.object({ order_id: z.string() }),
 *   preview: (_ctx, { order_id }) => `Refund order ${order_id}?`,
 *   execute: (ctx, { order_id }) => shop.refund(order_id, ctx.idempotencyKey),
 * });
 */
export function defineAction<Args extends Arguments = Arguments>(action: FunctionAction<Args>): FunctionAction<Args>;
export function defineAction<Args extends Arguments = Arguments>(action: WorkflowAction<Args>): WorkflowAction<Args>;
export function defineAction<Args extends Arguments = Arguments>(action: UrlAction<Args>): UrlAction<Args>;
export function defineAction<Args extends Arguments = Arguments>(
  action: ActionDefinition<Args>,
): ActionDefinition<Args>;
export function defineAction(action: ActionDefinition): ActionDefinition {
  return action;
}

/** The lists are capped because they are copied into each action's history. */
export const wordsSchema = z.array(z.string().trim().min(1).max(100)).max(200);
const hook = hookSchema();

const options = {
  code: z
    .string()
    .regex(
      /^[\w.-]{1,64}$/,
      'must be 1 to 64 letters, digits, dots, dashes or underscores, as it also names an MCP tool',
    )
    .refine((code) => code !== 'ask_user' && code !== 'wait', 'is the name of a built-in MCP tool'),
  description: z.string().trim().min(1),
  input: z.custom((value) => isRecord(value) || typeof value === 'function', 'must be a zod schema or a JSON Schema'),
  customerTypes: z.array(z.string()).optional(),
  matchIntent: hook.optional(),
  dedupeKey: hook.optional(),
  repeatWindowS: z.number().min(0).optional(),
  remember: rememberSchema.optional(),
  approval: approvalSchema.optional(),
  limits: limitsSchema.optional(),
  interpretReply: hook.optional(),
  confirmTtlS: durationSchema.optional(),
  timeoutS: durationSchema.max(86_400).optional(),
  maxAttempts: z.int().min(1).max(100).optional(),
  settleS: z.number().min(0).max(86_400).optional(),
  reconcileForS: durationSchema.optional(),
  confirmWords: wordsSchema.optional(),
  declineWords: wordsSchema.optional(),
};

const functionAction = z.strictObject({
  ...options,
  preview: hook,
  bindConfirmation: hook.optional(),
  authorizeConfirmation: hook.optional(),
  reviewAmendment: hook.optional(),
  execute: hook,
  reconcile: hook.optional(),
});

const nameOf = (what: string) =>
  z
    .string(`must be the name of ${what}, as text`)
    .trim()
    .regex(/^.{1,255}$/s, 'must be 1 to 255 characters');
const workflow = z.strictObject(
  { type: nameOf('your workflow'), taskQueue: nameOf("its worker's task queue") },
  { error: ({ code }) => (code === 'invalid_type' ? 'must be { type, taskQueue }' : undefined) },
);

const workflowAction = functionAction.extend({
  workflow,
  execute: z.undefined('must be left out, since `workflow` takes its place').optional(),
});

const urlAction = z
  .strictObject({
    ...options,
    url: urlSchema,
    secret: secretSchema,
    workflow: workflow.optional(),
    hooks: z.array(z.enum(['bind', 'authorize', 'reconcile', 'approval', 'amend'])).optional(),
  })
  .refine(({ approval, hooks }) => !(approval && hooks?.includes('approval')), {
    path: ['approval'],
    error: 'must be left out if `hooks` says that the host serves it',
  });

export const actionSchema = byKind<ActionDefinition>(
  'must be an object with a code, a description, an input and its hooks',
  (action) => ('url' in action ? urlAction : 'workflow' in action ? workflowAction : functionAction),
);
