import { parley } from './client';
import type { Row } from './types';

/** The most that one call gives. */
export const MAX_PAGE = 200;

export type Filters = Record<string, string | number | boolean | undefined>;

export interface Page {
  rows: Row[];
  /** How many match. Absent where there is no journal. */
  total?: number;
  /** More match than a search has counted. */
  uncounted?: true;
  nextCursor?: string;
}

interface ListBody {
  items: Omit<Row, 'collection'>[];
  next_cursor: string | null;
  total?: number;
  total_capped?: true;
}

/** One page of any collection. An empty filter is left out. */
export async function readPage(collection: Row['collection'], filters: Filters, signal?: AbortSignal): Promise<Page> {
  const query = Object.fromEntries(Object.entries(filters).filter(([, value]) => value));
  const body = await parley.request<ListBody>('GET', `/v1/${collection}`, { query }, { signal });
  const rows = body.items.map((item): Row => {
    return { ...item, collection, resource: filters.expand ? (item as unknown as Row['resource']) : undefined };
  });
  return { rows, total: body.total, uncounted: body.total_capped, nextCursor: body.next_cursor ?? undefined };
}

/** Up to `limit` rows, from as many pages as that takes. */
export async function readRows(
  collection: Row['collection'],
  filters: Filters,
  limit: number,
  signal?: AbortSignal,
): Promise<Page> {
  const rows = new Map<string, Row>();
  let page: Page | undefined;
  do {
    const paging = { limit: Math.min(limit - rows.size, MAX_PAGE), cursor: page?.nextCursor };
    page = await readPage(collection, { ...filters, ...paging }, signal);
    for (const row of page.rows) rows.set(row.id, row);
  } while (page.nextCursor && rows.size < limit);
  return { ...page, rows: [...rows.values()] };
}
