import { BAD_CURSOR, fromCursor, toCursor, type ViewOptions } from '../temporal/catalog';
import type { AnyFlow } from '../temporal/flows';
import { DEFAULT_LIST_LIMIT, type ListItem, type ListPage, type ListQuery } from '../domain/journal/lists';
import { ParleyError } from '../domain/shared/errors';
import type { Resource } from '../domain/shared/flow';
import { canonicalJson } from '../domain/shared/json';
import { PAGE_BYTES, thatFit } from '../domain/shared/pages';
import { timestamp } from '../domain/shared/time';
import { listItemOf } from './facts';
import { select } from './search';
import { rowsAt, withSizes, type SortKey } from './selection';
import type { Storage } from './storage';

/** A cursor of Temporal's index begins with a hex digit. */
const CURSOR_PREFIX = 'j';

export function isJournalCursor(cursor: string): boolean {
  return cursor.startsWith(CURSOR_PREFIX);
}

function cursorAt(list: string, { inexact, undated, time, id }: SortKey): string {
  return CURSOR_PREFIX + toCursor(list, `${inexact ? 'i' : ''}${undated ? 'u' : 'd'}${time}.${id}`);
}

function sortKeyOf(list: string, cursor: string): SortKey {
  const token = isJournalCursor(cursor) ? fromCursor(list, cursor.slice(CURSOR_PREFIX.length)) : '';
  const [, inexact, kind, time, id] = /^(i?)([ud])(-?\d{1,16})\.([\w.~-]+)$/.exec(token) ?? [];
  if (id === undefined) throw new ParleyError(BAD_CURSOR);
  return { inexact: inexact === 'i', undated: kind === 'u', time: Number(time), id };
}

export function timeOrNull(ms: number | null): string | null {
  return ms === null ? null : timestamp(ms);
}

/** Checks the query and asks the reader's groups. What it gives waits only for the database. */
export async function prepareList(
  storage: Storage,
  flow: AnyFlow,
  { cursor, limit = DEFAULT_LIST_LIMIT, expand, ...filters }: ListQuery,
  options: ViewOptions,
): Promise<() => Promise<ListPage>> {
  const list = canonicalJson([flow.name, filters]);
  const after = cursor === undefined ? undefined : sortKeyOf(list, cursor);
  const selection = await select(storage, flow, filters, options);
  return async () => {
    const content = expand ? 'resource' : 'summary';
    const { last, rows, counted } = await storage.query(async (db) => {
      const keys = await selection.page(db, after, limit + 1);
      const asked = keys.slice(0, limit);
      const page = expand ? thatFit(await withSizes(db, asked), PAGE_BYTES) : asked;
      return {
        last: keys.length > page.length ? page.at(-1) : undefined,
        rows: await rowsAt(db, page, ['workflow_id', 'ended_at', 'expires_at', 'erased', content]),
        counted: !after && keys.length <= limit ? { total: keys.length } : await selection.total(db),
      };
    });

    const items = await Promise.all(
      rows.map(async (row): Promise<ListItem[]> => {
        const stored = row.erased ? undefined : await storage.decode<Resource>(row[content], row.workflow_id);
        if (!stored) return [];
        const item = expand ? { ...listItemOf(flow, stored), ...stored } : (stored as ListItem);
        return [{ ...item, ended_at: timeOrNull(row.ended_at), expires_at: timeOrNull(row.expires_at) }];
      }),
    );
    const { incomplete } = selection;
    return {
      items: items.flat(),
      next_cursor: last ? cursorAt(list, last) : null,
      ...counted,
      ...(incomplete && { incomplete }),
    };
  };
}
