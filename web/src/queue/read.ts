import { readRows } from '../api/lists';
import type { Row } from '../api/types';
import { wholeWordsFirst } from './entries';

/** What a screen of cards lists. */
export interface QueueQuery {
  sources: { collection: 'clarifications' | 'actions'; statuses: string[] }[];
  /** The earliest comes first. */
  order: 'expires' | 'created';
  search?: string;
  /** A subject, or `me`. It needs the journal. */
  awaiting?: string;
}

export interface Listing {
  /** The most urgent first. */
  rows: Row[];
  total: number;
  /** There are more than `total`, and nobody has counted them. */
  uncounted: boolean;
}

/** Temporal's index can neither sort nor search, so this many of each status are read, and the page does both. */
const MAX_INDEX_ROWS = 600;

function inOrder(rows: Row[], { order, search }: QueueQuery): Row[] {
  const time = (row: Row): number => Date.parse((order === 'expires' && row.expires_at) || row.created_at);
  const sorted = [...new Map(rows.map((row) => [row.id, row])).values()].sort((a, b) => time(a) - time(b));
  return wholeWordsFirst(sorted, search);
}

export async function readFromJournal(query: QueueQuery, size: number, signal: AbortSignal): Promise<Listing> {
  const { sources, order, search, awaiting } = query;
  const pages = await Promise.all(
    sources.map(({ collection, statuses }) => {
      const filters = { status: statuses.join(), order, q: search, awaiting, expand: true };
      return readRows(collection, filters, size, signal);
    }),
  );
  const rows = inOrder(
    pages.flatMap((page) => page.rows),
    query,
  );
  return {
    rows,
    total: pages.reduce((sum, page) => sum + (page.total ?? 0), 0),
    uncounted: pages.some((page) => page.uncounted),
  };
}

export async function readFromIndex(query: QueueQuery, signal: AbortSignal): Promise<Listing> {
  const { sources, search = '' } = query;
  const all: Row[] = [];
  let uncounted = false;
  for (const { collection, statuses } of sources) {
    for (const status of statuses) {
      const page = await readRows(collection, { status }, MAX_INDEX_ROWS, signal);
      all.push(...page.rows);
      uncounted ||= page.nextCursor !== undefined;
    }
  }
  const matches = ({ id, text, session_id }: Row): boolean =>
    [id, text, session_id].some((field) => field?.toLowerCase().includes(search.toLowerCase()));
  const rows = inOrder(all.filter(matches), query);
  return { rows, total: rows.length, uncounted };
}
