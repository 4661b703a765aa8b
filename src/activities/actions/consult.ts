import { setTimeout as pause } from 'node:timers/promises';
import { log } from '@temporalio/activity';
import { withinDeadline } from '../../config/deadline';
import type { ActionContext } from '../../config/actions';
import type { Finding, HookCall } from '../../domain/actions/work';
import { causeOf, classify } from '../../domain/shared/failures';
import { isRecord, type JsonObject } from '../../domain/shared/json';
import { oneLine } from '../../domain/shared/text';
import { after } from '../../domain/shared/time';
import { argumentsFor, type Hooks } from './hooks';
import { toFinding } from './results';

/* The hooks that change nothing. */

/** Short, so that a caller learns within its 3 s wait that the hook keeps failing. */
const RETRY_PAUSES_MS = [100, 300];

export type Consulted<T> = { ok: true; value: T } | { ok: false; refused: boolean; message?: string; cause: string };

/** Calls a hook, and again after a pause if it fails without refusing. */
export async function consult<T>(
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

/** Calls the hook only once, since the workflow has its own backoff. */
export async function reconcile(hooks: Hooks, call: HookCall, timeoutS: number): Promise<Finding> {
  const ask = async (ctx: ActionContext, args: JsonObject): Promise<Finding> => {
    const said = await hooks.reconcile?.(ctx, args);
    const finding = toFinding(said);
    const word = isRecord(said) ? said.outcome : said;
    if (typeof word !== 'string' || word.startsWith(finding.outcome)) return finding;
    throw new TypeError(
      `Its outcome "${oneLine(word)}" settles nothing. Say applied, not_applied, pending, refused or errored`,
    );
  };
  const result = await consult('reconcile', call, after(Date.now(), timeoutS), ask, []);
  return result.ok ? result.value : { outcome: 'unknown', cause: result.cause };
}
