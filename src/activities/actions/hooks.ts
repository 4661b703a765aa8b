import { randomId } from '../../client/shared/hash';
import type { ActionContext, ActionDefinition, ActionHooks, UrlAction } from '../../config/actions';
import type { HookCall } from '../../domain/actions/work';
import { statedFailure } from '../../domain/shared/failures';
import { isRecord, type JsonObject } from '../../domain/shared/json';
import { describeResult, failureOf, postSigned, snakeCase } from '../http';

/** A host's hooks, whose results are not yet trusted. */
export type Hooks = {
  [Name in keyof ActionHooks]: (ctx: ActionContext, args: JsonObject) => unknown;
};

/** Each hook gets a copy, so that nothing it does to its arguments reaches the next. */
export function argumentsFor(call: HookCall, deadline: number, signal: AbortSignal): [ActionContext, JsonObject] {
  const { code: _code, arguments: args, ...ctx } = structuredClone(call);
  return [{ ...ctx, deadline: new Date(deadline), signal }, args];
}

/** Gives the 2xx body, or throws as a function hook would. */
async function callHost(
  action: UrlAction,
  hook: string,
  ctx: ActionContext,
  args: JsonObject,
): Promise<Record<string, unknown>> {
  const executes = hook === 'execute';
  const result = await postSigned({
    url: action.url,
    secret: action.secret,
    id: executes ? `${ctx.idempotencyKey}_${ctx.attempt}` : `msg_${randomId()}`,
    body: { ...snakeCase(ctx), hook, code: action.code, arguments: args },
    headers: executes ? { 'idempotency-key': ctx.idempotencyKey } : {},
    timeoutMs: Math.max(ctx.deadline.getTime() - Date.now(), 1),
  });
  const failure = failureOf(result);
  const body = result.kind === 'replied' ? result.body : undefined;
  if (!failure && isRecord(body)) return body;

  const cause = new Error(describeResult(result));
  // Only `execute` is classified by its status: a 400 from a read-only hook is a fault, not a refusal.
  const stated = executes ? failure : (statedFailure(body) ?? statedFailure(isRecord(body) && body.detail));
  throw stated ? Object.assign(new Error(stated.message, { cause }), { outcome: stated.outcome }) : cause;
}

function overHttp(action: UrlAction): Hooks {
  const hooks: Hooks = {
    preview: async (ctx, args) => (await callHost(action, 'preview', ctx, args)).prompt,
    execute: (ctx, args) => callHost(action, 'execute', ctx, args),
  };
  if (action.hooks?.includes('bind')) {
    hooks.bindConfirmation = async (ctx, args) => (await callHost(action, 'bind', ctx, args)).binding;
  }
  if (action.hooks?.includes('authorize')) {
    // A reply that says nothing allows nobody.
    hooks.authorizeConfirmation = async (ctx, args) => (await callHost(action, 'authorize', ctx, args)).allowed ?? null;
  }
  if (action.hooks?.includes('reconcile')) {
    hooks.reconcile = async (ctx, args) => {
      const { safe_to_retry, ...finding } = await callHost(action, 'reconcile', ctx, args);
      return { ...finding, safeToRetry: safe_to_retry };
    };
  }
  return hooks;
}

export function hooksOf(action: ActionDefinition): Hooks {
  return 'url' in action ? overHttp(action) : action;
}
