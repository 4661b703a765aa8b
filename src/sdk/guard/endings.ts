import type { ReportAction } from '../../domain/actions/bodies';
import type { Action } from '../../domain/actions/resource';
import { check, identifier } from '../../domain/shared/shape';
import { isRecord } from '../../domain/shared/json';
import type { ToolResult } from '../../domain/tools/types';
import type { GuardRule, Pending } from './rules';
import { storeResult } from './stored';

/** How a tool's run ended. `stored` is kept in place of a `value` that is no use after a restart. */
export type Ending =
  | { outcome: 'succeeded' | 'errored' | 'refused'; value: unknown; stored?: unknown; pending?: Pending }
  | { outcome: 'errored' | 'refused' | 'unknown_outcome'; error: unknown };

/** What a guarded call gives the model: the tool's own result or error, or Parley's usual result. */
export type Given =
  | { kind: 'value'; id: string; value: unknown }
  | { kind: 'error'; id: string; error: unknown }
  | { kind: 'parley'; result: ToolResult };

export type Report = Omit<ReportAction, 'runner'>;

export const NOT_KEPT = 'The tool ran, and its result could not be kept.';
/** Enough of an error's message for a model. */
const MAX_ERROR_LENGTH = 16_000;

const LOST_NAME = /timeout|timedout|abort|connection|ECONNRESET|EPIPE|UND_ERR_SOCKET|PREMATURE_CLOSE|^ERR_CANCELED$/i;
const LOST_MESSAGE =
  /timed out|^timeout\W*$|timeout (of \d|after|exceeded|expired|error)|(request|query|statement|read|socket|gateway|connection|operation) time-?out|deadline.exceeded|socket hang up|(^|: )(fetch failed|failed to fetch|terminated|network error)$|(operation|request) was aborted|ECONNRESET|ETIMEDOUT|\bEPIPE|broken pipe|other side closed|premature close|connection (was )?(error|lost|closed|reset|terminated|dropped|aborted)|(lost|closed the|error occurred with our) connection/i;

/** True for a timeout or a lost connection, after which the work may still be going on elsewhere. */
function leavesDoubt(error: unknown, depth = 0): boolean {
  if (!isRecord(error)) return typeof error === 'string' && LOST_MESSAGE.test(error);
  const isLost =
    [error.name, error.code, error.constructor?.name].some((name) => LOST_NAME.test(String(name))) ||
    // A proxy gave up waiting, or a command was killed at its time limit.
    [error.status, error.statusCode].includes(504) ||
    error.killed === true;
  return isLost || (depth < 8 && [error.message, error.cause].some((inner) => leavesDoubt(inner, depth + 1)));
}

export async function outcomeOfThrow(
  error: unknown,
  rule: GuardRule,
): Promise<'refused' | 'errored' | 'unknown_outcome'> {
  try {
    if ((await rule.refusedIf?.(error)) === true) return 'refused';
  } catch {
    // A check that fails vouches for nothing.
  }
  return leavesDoubt(error) ? 'unknown_outcome' : 'errored';
}

/** Frameworks give a tool's result as JSON text. */
function parsed(result: unknown): unknown {
  try {
    return typeof result === 'string' && result.startsWith('{') ? JSON.parse(result) : result;
  } catch {
    return result;
  }
}

/** Marks a success whose result says that it finishes later. */
export async function withPending(ending: Ending, rule: GuardRule): Promise<Ending> {
  if (ending.outcome !== 'succeeded') return ending;
  const result = parsed(dataOf(ending));
  const ask = async (): Promise<unknown> =>
    rule.pendingIf ? rule.pendingIf(result) : isRecord(result) && result.outcome === 'pending' && result;
  // A check that fails cannot vouch that it is done.
  const said = await ask().catch(() => true);
  return said ? { ...ending, pending: isRecord(said) ? said : {} } : ending;
}

/** Leaves out what Parley would refuse, since the outcome matters more. */
export function pendingReport({ message, ref }: Pending, secrets: readonly string[]): Report {
  const shown = typeof message === 'string' && storeResult(message.slice(0, 8000), secrets);
  const name = check(identifier, Number.isSafeInteger(ref) ? String(ref) : storeResult(ref, secrets));
  return {
    outcome: 'pending',
    ...(typeof shown === 'string' && { message: shown }),
    ...(name.ok && { ref: name.value }),
  };
}

export function messageOf(error: unknown): string {
  if (isRecord(error) && typeof error.message === 'string') return error.message;
  return typeof error === 'string' ? error : (JSON.stringify(storeResult(error, [])) ?? 'The tool failed.');
}

function dataOf(ending: Ending): unknown {
  if ('value' in ending) {
    const result = 'stored' in ending ? ending.stored : ending.value;
    return ending.outcome === 'succeeded' ? result : { result: result ?? null };
  }
  const { error } = ending;
  const name = isRecord(error) && typeof error.name === 'string' ? error.name : 'Error';
  return { error: { name, message: messageOf(error).slice(0, MAX_ERROR_LENGTH) } };
}

/** A success keeps its result as `data`. Any other outcome keeps `{result}` or `{error}`. */
export function reportOf(ending: Ending, secrets: readonly string[]): Report {
  const { outcome } = ending;
  if (outcome === 'unknown_outcome') return { outcome };
  const data = storeResult(dataOf(ending), secrets);
  if ('value' in ending && ending.pending) return { ...pendingReport(ending.pending, secrets), data };
  return data === undefined ? { outcome, message: NOT_KEPT } : { outcome, data };
}

/** The tool's own result or error, if the action holds it. */
export function storedEnding({ id, status, data, message, timeline }: Action): Given | undefined {
  if (message === NOT_KEPT || timeline.findLast(({ event }) => event === status)?.via === 'resolve') return undefined;
  if (status === 'succeeded') return { kind: 'value', id, value: data };
  if ((status !== 'errored' && status !== 'refused') || !isRecord(data)) return undefined;
  if ('result' in data) return { kind: 'value', id, value: data.result };
  if (!isRecord(data.error)) return undefined;
  return { kind: 'error', id, error: Object.assign(new Error(messageOf(data.error)), { name: data.error.name }) };
}
