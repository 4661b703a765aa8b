import type { ListPage } from '../../client';
import type { Action } from '../../domain/actions/resource';
import { fingerprint } from '../../domain/clarifications/request';
import type { Clarification } from '../../domain/clarifications/resource';
import type { Resource } from '../../domain/shared/flow';
import { canonicalJson } from '../../domain/shared/json';
import type { Conversation } from './conversation';
import { actionReport, clarificationReport, type Report } from './reports';

/*
 * A model that hung up cannot be told from one that means to ask twice. So a repeat is never answered with the old
 * result: it is put to the person again, and the old result goes beside it under its own id.
 */

/** A repeat follows closely on the call whose result was lost. */
const LOOK_BACK = 5;

interface Flow<R> {
  list(query: { session_id: string; limit: number }): Promise<ListPage<string>>;
  get(id: string): Promise<R>;
}

async function latest<R extends Resource & { session_id: string }>(
  flow: Flow<R>,
  current: R,
  matches: (other: R) => boolean,
): Promise<R | undefined> {
  const { items } = await flow.list({ session_id: current.session_id, limit: LOOK_BACK });
  const others = await Promise.all(items.filter(({ id }) => id !== current.id).map(({ id }) => flow.get(id)));
  return others.sort((a, b) => b.created_at.localeCompare(a.created_at)).find(matches);
}

export async function earlierAnswer({ parley }: Conversation, current: Clarification): Promise<Report | undefined> {
  const same = (other: Clarification): boolean => fingerprint(other) === fingerprint(current);
  const found = await latest(parley.clarifications, current, (other) => other.response !== null && same(other));
  return found && clarificationReport(found);
}

export async function earlierSuccess({ parley }: Conversation, current: Action): Promise<Report | undefined> {
  const identity = (action: Action): string => canonicalJson([action.code, action.customer, action.arguments]);
  const same = (other: Action): boolean => identity(other) === identity(current);
  const found = await latest(parley.actions, current, (other) => other.status === 'succeeded' && same(other));
  return found && actionReport(found);
}
