import { tookEffect, type Action } from '../../domain/actions/resource';
import { fingerprint } from '../../domain/clarifications/request';
import type { Clarification } from '../../domain/clarifications/resource';
import type { Resource } from '../../domain/shared/flow';
import { actionResult, clarificationResult } from '../../domain/tools/results';
import type { ToolResult } from '../../domain/tools/types';
import type { ListPage } from '../../domain/journal/lists';

/*
 * Outside a turn, a model that lost a result cannot be told from one that means to ask twice. So a repeat is put to the
 * person again, and the old result goes beside the new one under its own id.
 */

/** A repeat follows closely on the call whose result was lost. */
const LOOK_BACK = 5;

interface Reader<R> {
  list(query: { session_id: string; limit: number }): Promise<ListPage<string>>;
  get(id: string): Promise<R>;
}

async function findLatest<R extends Resource & { session_id: string }>(
  reader: Reader<R>,
  current: R,
  matches: (other: R) => boolean,
): Promise<R | undefined> {
  const { items } = await reader.list({ session_id: current.session_id, limit: LOOK_BACK });
  const others = await Promise.all(items.filter(({ id }) => id !== current.id).map(({ id }) => reader.get(id)));
  return others.sort((a, b) => b.created_at.localeCompare(a.created_at)).find(matches);
}

export async function earlierAnswer(
  clarifications: Reader<Clarification>,
  current: Clarification,
): Promise<ToolResult | undefined> {
  const isSame = (other: Clarification): boolean => fingerprint(other) === fingerprint(current);
  const found = await findLatest(clarifications, current, (other) => other.response !== null && isSame(other));
  return found && clarificationResult(found);
}

/** The result of the twin that `current` repeats. Of another session's or customer's, it says only that it was done. */
export async function repeatedResult(actions: Reader<Action>, current: Action): Promise<ToolResult | undefined> {
  const { repeats, session_id, customer } = current;
  if (!repeats) return undefined;
  const twin = repeats.id === null ? undefined : await actions.get(repeats.id).catch(() => undefined);
  const isOurs = twin?.session_id === session_id && twin.customer.id === customer.id && tookEffect(twin);
  if (isOurs) return actionResult(twin);
  // A twin counts as done even if it gave an error, which most tools that their callers execute can.
  if ((twin ?? current.executor) && twin?.status !== 'succeeded')
    return (
      twin && { status: twin.status, instruction: `It was tried at ${repeats.at}, and some of it may have been done.` }
    );
  return { status: 'succeeded', instruction: `It was carried out at ${repeats.at}.` };
}
