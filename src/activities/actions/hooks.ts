import { formOf } from '../../config/action-form';
import { randomId } from '../../temporal/hash';
import type { ActionContext, ActionDefinition, FunctionAction, UrlAction, WorkflowAction } from '../../config/actions';
import type { HookCall } from '../../domain/actions/work';
import { CUSTOMER } from '../../domain/approvals/names';
import { RetryableActionError, type Failure } from '../../domain/shared/failures';
import { isRecord, type JsonObject } from '../../domain/shared/json';
import { oneLine } from '../../domain/shared/text';
import { describeResult, failureIn, failureOf, isSuccess, postSigned, snakeCase, type PostResult } from '../http';
import { impliedOutcome } from './results';

type Hook = (ctx: ActionContext, args: JsonObject) => unknown;

/** A host's hooks, whose results are not yet trusted. */
export interface Hooks {
  preview: Hook;
  bindConfirmation?: Hook;
  authorizeConfirmation?: Hook;
  reviewAmendment?: (ctx: ActionContext, before: JsonObject, after: JsonObject) => unknown;
  execute: Hook;
  reconcile?: Hook;
}

/** `approval` is a hook here even if the host gave a fixed list. */
type HooksWithPolicy = Hooks & { approval?: Hook };

/** Each hook gets a copy, so that nothing it does to its arguments reaches the next. */
export function argumentsFor(call: HookCall, deadline: number, signal: AbortSignal): [ActionContext, JsonObject] {
  const { code: _code, arguments: args, approvals = [], ...ctx } = structuredClone(call);
  return [{ ...ctx, approvals, deadline: new Date(deadline), signal }, args];
}

const JUDGE_ARGUMENTS = ['preview', 'bind', 'approval', 'amend'];

/** What an error's body says, in the forms that web frameworks give it: a text, or a list of `{loc, msg}`. */
function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.slice(0, 20).map(textOf).join('; ');
  if (!isRecord(value)) return typeof value === 'string' ? value : '';
  const path: unknown[] = [value.loc ?? value.path ?? value.field].flat();
  const where = path.filter((key) => typeof key === 'string' || typeof key === 'number').join('.');
  const what = textOf(value.errors ?? value.detail ?? value.message ?? value.msg ?? value.error);
  return where && what ? `${where}: ${what}` : what;
}

/** For the operator. A reply about credentials, or one that quotes the URL, may hold a secret, and is not quoted. */
function causeIn(result: PostResult, url = ''): Error {
  const described = describeResult(result);
  if (result.kind !== 'replied' || [401, 403, 404].includes(result.status)) return new Error(described);
  const said = textOf(result.body);
  const { pathname, searchParams } = new URL(url);
  const quotesUrl = [pathname, ...searchParams.values()].some((part) => part.length > 1 && said.includes(part));
  return new Error(said && !quotesUrl ? `${described}: ${oneLine(said, 500)}` : described);
}

/** What a 422 says to correct. */
function complaintIn(body: unknown): Failure {
  const complaint = oneLine(textOf(body), 1000);
  return { outcome: 'refused', message: `These arguments were not accepted${complaint ? `: ${complaint}` : '.'}` };
}

/** What a host that is not in this process is sent. */
export function bodyFor(hook: string, code: string, ctx: ActionContext, args: JsonObject): Record<string, unknown> {
  return { ...snakeCase(ctx), hook, code, arguments: args };
}

/** Gives the 2xx body, or throws as a function hook would. */
async function callHost(
  action: UrlAction,
  hook: string,
  ctx: ActionContext,
  args: JsonObject,
  extra: object = {},
): Promise<Record<string, unknown>> {
  const executes = hook === 'execute';
  const result = await postSigned({
    url: action.url,
    secret: action.secret,
    id: executes ? `${ctx.idempotencyKey}_${ctx.attempt}` : `msg_${randomId()}`,
    body: { ...bodyFor(hook, action.code, ctx, args), ...extra },
    headers: executes ? { 'idempotency-key': ctx.idempotencyKey } : {},
    timeoutMs: Math.max(ctx.deadline.getTime() - Date.now(), 1),
  });
  const failure = failureOf(result);
  const body = result.kind === 'replied' ? result.body : undefined;
  const said = isRecord(body) && isRecord(body.detail) && body.outcome === undefined ? body.detail : body;
  const isTold = isRecord(said) && (said.outcome === 'errored' || (said.outcome === 'pending' && isSuccess(result)));
  if (executes && isTold) return said;
  const implied = executes && !failure && result.kind === 'replied' ? impliedOutcome(body, result.status) : undefined;
  if (implied?.outcome === 'pending') return { ...(body as object), outcome: 'pending' };
  if (implied) throw new Error(implied.cause);
  // `reconcile` has outcome words of its own.
  if (isRecord(body) && (hook === 'reconcile' ? isSuccess(result) : !failure)) return body;

  const cause = causeIn(result, action.url);
  const rejectsArguments = result.kind === 'replied' && result.status === 422 && JUDGE_ARGUMENTS.includes(hook);
  // Only `execute` is classified by its status: a 400 from a read-only hook is a fault, not a refusal.
  const stated = failureIn(body) ?? (rejectsArguments ? complaintIn(body) : executes ? failure : undefined);
  throw stated ? Object.assign(new Error(stated.message, { cause }), { outcome: stated.outcome }) : cause;
}

/** A host writes its stages' keys in snake_case, as it reads everything else. */
function camelCase(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(camelCase);
  if (!isRecord(value)) return value;
  const keyOf = (key: string): string => key.replace(/_([a-z])/g, (_match, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [keyOf(key), camelCase(inner)]));
}

function overHttp(action: UrlAction): HooksWithPolicy {
  const hooks: HooksWithPolicy = {
    preview: async (ctx, args) => (await callHost(action, 'preview', ctx, args)).prompt,
    execute: action.workflow ? lacksExecute : (ctx, args) => callHost(action, 'execute', ctx, args),
  };
  if (action.hooks?.includes('bind')) {
    hooks.bindConfirmation = async (ctx, args) => (await callHost(action, 'bind', ctx, args)).binding;
  }
  if (action.hooks?.includes('authorize')) {
    hooks.authorizeConfirmation = async (ctx, args) => (await callHost(action, 'authorize', ctx, args)).allowed;
  }
  if (action.hooks?.includes('approval')) {
    hooks.approval = async (ctx, args) => camelCase((await callHost(action, 'approval', ctx, args)).stages);
  }
  if (action.hooks?.includes('amend')) {
    hooks.reviewAmendment = async (ctx, before, after) =>
      (await callHost(action, 'amend', ctx, after, { before, after })).decision;
  }
  if (action.hooks?.includes('reconcile')) {
    hooks.reconcile = async (ctx, args) => {
      const { safe_to_retry, ...finding } = await callHost(action, 'reconcile', ctx, args);
      return { ...finding, safeToRetry: safe_to_retry };
    };
  }
  return hooks;
}

/** For an attempt whose action became a workflow after it was proposed. */
function lacksExecute(): never {
  throw new RetryableActionError('', { cause: 'This action was proposed with an `execute`, and is now a workflow' });
}

/** The hooks are bound to the action, which may be an instance of a class. */
function inProcess(action: FunctionAction | WorkflowAction): Hooks {
  return {
    preview: action.preview.bind(action),
    bindConfirmation: action.bindConfirmation?.bind(action),
    authorizeConfirmation: action.authorizeConfirmation?.bind(action),
    reviewAmendment: action.reviewAmendment?.bind(action),
    execute: 'execute' in action && action.execute ? action.execute.bind(action) : lacksExecute,
    reconcile: action.reconcile?.bind(action),
  };
}

export function hooksOf(action: ActionDefinition): HooksWithPolicy {
  const form = formOf(action);
  const hooks: HooksWithPolicy = form.runs === 'url' ? overHttp(form.action) : inProcess(form.action);
  // An amendment needs a revision and a stage, so an action that can be amended has a policy even if it names none.
  const { approval = hooks.approval ?? (hooks.reviewAmendment && [{ by: CUSTOMER }]) } = action;
  if (!approval) return hooks;
  return { ...hooks, approval: typeof approval === 'function' ? approval.bind(action) : () => approval };
}
