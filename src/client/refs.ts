import { isInDoubt, type Action, type ActionStatus } from '../domain/actions/resource';
import type { ActionListQuery } from '../domain/actions/lists';
import { commaSeparated, DEFAULT_LIST_LIMIT, type ListPage } from '../domain/journal/lists';
import type { ActionTypes } from '../domain/actions/state';
import type { CallOptions } from '../domain/calls';
import { invalid, ParleyError } from '../domain/shared/errors';
import { listItemOf } from '../journal/facts';
import { fromCursor, toCursor } from '../temporal/catalog';
import type { AnyFlow } from '../temporal/flows';
import { readRef } from '../temporal/marks';
import { isNotFound, throughGroups, type Resources } from './resources/resources';

/** A Reset can take an action back to before its attempt gave the ref, which is then no less its own. */
function hasRef(action: Action, ref: string): boolean {
  return action.ref === undefined ? isInDoubt(action) && action.status !== 'executing' : action.ref === ref;
}

/** Asks Temporal and no list, since a webhook can come the moment that its action is submitted, with the database away. */
export async function listByRef(
  resources: Resources<ActionTypes>,
  ref: string,
  query: Omit<ActionListQuery, 'ref'>,
  { scope }: CallOptions = {},
): Promise<ListPage<ActionStatus>> {
  const { limit = DEFAULT_LIST_LIMIT, cursor, expand, status, session_id, customer_id, code, ...others } = query;
  const strays = Object.keys(others).map((path) => ({ path, message: 'cannot be combined with ref' }));
  if (strays.length > 0) throw new ParleyError(invalid(strays));
  const { context, flow } = resources;
  const last = cursor === undefined ? '' : fromCursor(ref, cursor);
  const ids = (await readRef(context, context.visibility, ref)).filter((id) => id > last).sort();
  const page = ids.slice(0, limit);

  const read = (id: string): Promise<Action | undefined> =>
    throughGroups(resources, id, { scope }, (scoped) => resources.get(id, scoped)).catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
      return undefined;
    });
  const fits = (action: Action): boolean =>
    hasRef(action, ref) &&
    commaSeparated(status ?? action.status).includes(action.status) &&
    action.session_id === (session_id ?? action.session_id) &&
    action.customer.id === (customer_id ?? action.customer.id) &&
    action.code === (code ?? action.code);
  const items = (await Promise.all(page.map(read)))
    .flatMap((action) => (action && fits(action) ? [action] : []))
    .map((action) => ({
      ...listItemOf(flow as unknown as AnyFlow, action),
      status: action.status,
      ...(expand && action),
    }));
  const next_cursor = ids.length > limit ? toCursor(ref, page.at(-1) ?? '') : null;
  return { items, next_cursor, ...(cursor === undefined && next_cursor === null && { total: items.length }) };
}
