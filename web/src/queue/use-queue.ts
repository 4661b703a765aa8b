import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Row } from '../api/types';
import { isOutOfOrder, markFinished, merge, type Entry } from './entries';
import type { LiveListing } from './use-listing';

export interface Queue {
  entries: Entry[];
  /** Tidying would bring more urgent cards forward. */
  outOfOrder: boolean;
  markFinished(id: string, finished: boolean): void;
  /** Takes finished cards away, and puts the rest in order. */
  tidy(): void;
}

/** The cards for a list. They start afresh when its query changes. */
export function useQueue({ listing, size }: LiveListing): Queue {
  const [entries, setEntries] = useState<Entry[]>([]);
  const query = useRef(listing?.query);
  /** Cards that were tidied away, for as long as a lagging list still has them. */
  const cleared = useRef<Row[]>([]);
  const lags = (row: Row): boolean => cleared.current.some(({ id, status }) => id === row.id && status === row.status);
  const rows = (): Row[] => listing?.rows.filter((row) => !lags(row)) ?? [];

  useLayoutEffect(() => {
    const same = query.current === listing?.query;
    query.current = listing?.query;
    cleared.current = listing?.rows.filter(lags) ?? [];
    // A card that outlasts a new query stays mounted, and would not report again that it has finished.
    const restart = (old: Entry[]): Entry[] =>
      old.reduce((next, { row, finished }) => markFinished(next, row.id, finished), merge([], rows(), size));
    setEntries((old) => (same ? merge(old, rows(), size) : restart(old)));
  }, [listing, size]);

  function tidy(): void {
    cleared.current.push(...entries.filter(({ finished }) => finished).map(({ row }) => row));
    setEntries(merge([], rows(), size));
  }

  return {
    entries,
    outOfOrder: isOutOfOrder(entries, rows(), size),
    markFinished: (id, finished) => setEntries((old) => markFinished(old, id, finished)),
    tidy,
  };
}
