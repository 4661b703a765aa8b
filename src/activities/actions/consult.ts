import { setTimeout as pause } from 'node:timers/promises';
import { log } from '@temporalio/activity';
import type { ActionContext } from '../../config/actions';
import { MAX_METADATA_BYTES } from '../../domain/actions/bodies';
import type { Authorization, Finding, HookCall } from '../../domain/actions/work';
import { causeOf, classify } from '../../domain/shared/failures';
import type { Json, JsonObject } from '../../domain/shared/json';
import { after } from '../../domain/shared/time';
import { withinDeadline } from '../shared/deadline';
import { argumentsFor, type Hooks } from './hooks';
import { toFinding, toStored, toText } from './results';

/* The hooks that change nothing. */

/** Short, so that a caller hears within its 3 s that the hook keeps failing. */
const RETRY_PAUSES_MS = [100, 300];

type Consulted<T> = { ok: true; value: T } | { ok: false; refused: boolean; message?: string; cause: string };

async function consult<T>(
  name: string,
  call: HookCall,
  deadline: number,
  hook: (ctx: ActionContext, args: JsonObject) => Promise<T>,
  [pauseMs, ...laterPauses] = RETRY_PAUSES_MS,
): Promise<Consulted<T>> {
  try {
    return {
      ok: true,
      value: await withinDeadline(deadline, (signal) => hook(...argumentsFor(call, deadline, signal))),
    };
  } catch (error) {
    const failure = classify(error);
    const refused = failure?.outcome === 'refused';
    const cause = causeOf(error);
    if (!refused) log.warn(`An action's ${name} failed`, { action: call.actionId, code: call.code, cause });
    if (refused || pauseMs === undefined || Date.now() + pauseMs >= deadline) {
      return { ok: false, refused, message: failure?.message, cause };
    }
    await pause(pauseMs);
    return consult(name, call, deadline, hook, laterPauses);
  }
}

export type Preview =
  | { outcome: 'ready'; prompt: string; binding: Json }
  | { outcome: 'refused' | 'failed'; message?: string; cause: string };

export async function preview(hooks: Hooks, call: HookCall, timeoutS: number): Promise<Preview> {
  const result = await consult('preview', call, after(Date.now(), timeoutS), async (ctx, args) => {
    const prompt = toText(await hooks.preview(ctx, structuredClone(args)), 'prompt');
    return { prompt, binding: toStored(await hooks.bindConfirmation?.(ctx, args), 'binding', MAX_METADATA_BYTES) };
  });
  if (result.ok) return { outcome: 'ready', ...result.value };
  return { outcome: result.refused ? 'refused' : 'failed', message: result.message, cause: result.cause };
}

export async function authorize(hooks: Hooks, call: HookCall, timeoutS: number): Promise<Authorization> {
  const result = await consult('authorization', call, after(Date.now(), timeoutS), async (ctx, args) => {
    if (!hooks.authorizeConfirmation) throw new Error('This worker has no authorizeConfirmation for the action');
    // Returning nothing allows. Any other empty value, as from `user && user.isAdmin`, does not.
    const answer = await hooks.authorizeConfirmation(ctx, args);
    return answer === undefined || answer === true;
  });
  if (result.ok) return { outcome: result.value ? 'allowed' : 'denied' };
  return { outcome: result.refused ? 'denied' : 'failed', message: result.message, cause: result.cause };
}

/** Asked once: the workflow has its own backoff. */
export async function reconcile(hooks: Hooks, call: HookCall, timeoutS: number): Promise<Finding> {
  const ask = async (ctx: ActionContext, args: JsonObject): Promise<Finding> =>
    toFinding(await hooks.reconcile?.(ctx, args));
  const result = await consult('reconcile', call, after(Date.now(), timeoutS), ask, []);
  return result.ok ? result.value : { outcome: 'unknown', cause: result.cause };
}
