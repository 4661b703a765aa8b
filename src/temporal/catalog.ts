import type { CallOptions } from '../domain/calls';
import type { ListPage, ListQuery } from '../domain/journal/lists';
import { invalid, ParleyError } from '../domain/shared/errors';
import type { AnyFlow } from './flows';
import { hash } from './hash';
import type { MetricsSnapshot } from './metrics';

export interface ViewOptions extends CallOptions {
  /** The sub-agents whose runs the caller may see. Default: all. */
  agents?: readonly string[];
}

/** Whatever concerns many resources at once. The journal serves it if there is one, and otherwise Temporal's index. */
export interface Catalog {
  list(flow: AnyFlow, query: ListQuery, options: ViewOptions): Promise<ListPage>;
  metrics(): Promise<MetricsSnapshot>;
}

export const BAD_CURSOR = invalid([
  { path: 'cursor', message: "must be a next_cursor from the same list's last page. Start again without one" },
]);

const CHECK_LENGTH = 12;

/** A position in a list, with a check that ties it to its query and shows any damage. */
export function toCursor(query: string, token: string): string {
  return `${hash(query, token).slice(0, CHECK_LENGTH)}${token}`;
}

export function fromCursor(query: string, cursor: string): string {
  const token = cursor.slice(CHECK_LENGTH);
  if (toCursor(query, token) !== cursor) throw new ParleyError(BAD_CURSOR);
  return token;
}
