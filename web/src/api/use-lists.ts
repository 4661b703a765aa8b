import { useState } from 'preact/hooks';
import { pause, RETRY_MS, useTask } from '../shared/tasks';
import { get, isPassing, type Problem } from './http';
import type { Summary } from './types';

/** One API process makes about four list calls a second, for all of its callers together. */
const GAP_MS = { perList: 1250, least: 2500, offScreen: 15_000, hidden: 60_000 };
const PAGE_SIZE = 25;

export interface Source {
  collection: 'clarifications' | 'actions' | 'rooms';
  status?: string;
}

export type Row = Summary & Pick<Source, 'collection'>;

export interface Listing {
  rows: Row[];
  /** There are older rows. */
  cutShort: boolean;
}

/** Reads the first `pages` of each source, one call after another. */
export async function readLists(
  sources: Source[],
  { pages = 1, size = PAGE_SIZE },
  signal: AbortSignal,
): Promise<Listing | Problem> {
  const rows = new Map<string, Row>();
  let cutShort = false;
  for (const { collection, status = '' } of sources) {
    let cursor: string | null = '';
    for (let page = 0; page < pages && cursor !== null; page++) {
      const query: string = new URLSearchParams({ status, cursor, limit: String(size) }).toString();
      const reply = await get<{ items: Summary[]; next_cursor: string | null }>(`${collection}?${query}`, signal);
      if (!reply.ok) return reply.problem;
      for (const item of reply.body.items) rows.set(item.id, { ...item, collection });
      cursor = reply.body.next_cursor;
    }
    cutShort ||= cursor !== null;
  }
  return { rows: [...rows.values()], cutShort };
}

export interface Lists {
  /** Undefined until the first answer. */
  listing?: Listing;
  problem?: Problem;
  showMore(): void;
}

/** Polls `sources`, which must be a constant, and more slowly while they are not `onScreen`. */
export function useLists(sources: Source[], onScreen: boolean): Lists {
  const [listing, setListing] = useState<Listing>();
  const [problem, setProblem] = useState<Problem>();
  const [pages, setPages] = useState(1);

  useTask(
    async (signal) => {
      if (!onScreen && listing) await pause(GAP_MS.offScreen, signal);
      while (!signal.aborted) {
        const result = await readLists(sources, { pages }, signal);
        if (signal.aborted) return;
        const read = 'rows' in result;
        if (read) setListing(result);
        setProblem(read || isPassing(result) ? undefined : result);
        const usual = Math.max(GAP_MS.least, GAP_MS.perList * sources.length * pages);
        const gap = !read && result.status === 0 ? RETRY_MS : onScreen ? usual : GAP_MS.offScreen;
        await pause(document.hidden ? GAP_MS.hidden : gap, signal);
      }
    },
    [sources, onScreen, pages],
  );

  return { listing, problem, showMore: () => setPages(pages + 1) };
}
