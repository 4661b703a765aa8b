import { isInDoubt, type Action, type ActionStatus } from '../domain/actions/resource';
import type { ActionListQuery } from '../domain/actions/lists';
import { commaSeparated, DEFAULT_LIST_LIMIT, type ListPage } from '../domain/journal/lists';
import type { ActionTypes } from '../domain/actions/state';
import type { CallOptions } from '../domain/calls';
import { invalid, ParleyError } from '../domain/shared/errors';
import { listItemOf } from '../journal/facts';
import type { GrantFilter } from '../store/grants';
import { fromCursor, toCursor } from '../temporal/catalog';
import type { AnyFlow } from '../temporal/flows';
import { readRef } from '../temporal/marks';
import type { ClientContext } from './context';
import { stillStanding, withGrants } from './grants';
import { isNotFound, throughGroups, type Resources } from './resources/resources';

/** The newest grants that are looked at. */
const MAX_GRANTS = 100;

/** The ids of the actions on which the grants in force were given. */
async function rememberedActions(context: ClientContext, filter: GrantFilter): Promise<string[]> {
  if (!context.database.configured) return [];
  const standing = await stillStanding(context, await withGrants(context, (rows) => rows.find(filter, MAX_GRANTS)));
  return [...new Set(standing.map(({ grant }) => grant.action_id))];
}

/** A Reset can take an action back to before its attempt gave the ref, which is then no less its own. */
function hasRef(action: Action, ref: string): boolean {
  return action.ref === undefined ? isInDoubt(action) && action.status !== 'executing' : action.ref === ref;
}

/**
 * Finds actions by their `ref` or their grants. It asks no list, since a webhook can come the moment that its action is
 * submitted, with the database away, and a tool's next call the moment that it was allowed.
 */
export async function lookUpActions(
  resources: Resources<ActionTypes>,
  { ref, remembered, ...query }: ActionListQuery,
  { scope }: CallOptions = {},
): Promise<ListPage<ActionStatus>> {
  const { limit = DEFAULT_LIST_LIMIT, cursor, expand, status, session_id, customer_id, code, ...others } = query;
  const message = `cannot be combined with ${ref === undefined ? 'remembered' : 'ref'}`;
  const strays = Object.keys({ ...others, ...(ref && remembered && { remembered }) }).map((path) => ({
    path,
    message,
  }));
  if (remembered && session_id === undefined) strays.push({ path: 'session_id', message: 'is needed with remembered' });
  if (strays.length > 0) throw new ParleyError(invalid(strays));
  const { context, flow } = resources;
  const last = cursor === undefined ? '' : fromCursor(ref ?? '', cursor);
  const found = await (ref === undefined
    ? rememberedActions(context, { session_id, customer_id, code })
    : readRef(context, context.visibility, ref));
  const ids = found.filter((id) => id > last).sort();
  const page = ids.slice(0, limit);

  const read = (id: string): Promise<Action | undefined> =>
    throughGroups(resources, id, { scope }, (scoped) => resources.get(id, scoped)).catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
      return undefined;
    });
  const fits = (action: Action): boolean =>
    (ref === undefined || hasRef(action, ref)) &&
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
  const next_cursor = ids.length > limit ? toCursor(ref ?? '', page.at(-1) ?? '') : null;
  return { items, next_cursor, ...(cursor === undefined && next_cursor === null && { total: items.length }) };
}
