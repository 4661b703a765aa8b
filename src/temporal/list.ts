import { invalid, ParleyError } from '../domain/shared/errors';
import { hash } from './hash';

export { listQuery, type ListPage, type ListQuery } from '../domain/journal/lists';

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
