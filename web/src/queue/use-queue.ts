import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useChanges } from '../../../src/sdk/react/live/context';
import { connection } from '../api/client';
import type { Row } from '../api/types';
import { countHeldBack, isOutOfOrder, markFinished, merge, type Entry } from './entries';
import type { LiveListing } from './use-listing';

export interface Queue {
  entries: Entry[];
  /** Tidying would bring more urgent cards forward. */
  outOfOrder: boolean;
  /** How many cards wait for room, which only tidying makes. */
  heldBack: number;
  /** How often the screen has been tidied. */
  tidyings: number;
  markFinished(id: string, finished: boolean): void;
  /** Takes finished cards away, and puts the rest in order. */
  tidy(): void;
}

/** The cards for a list. They start afresh when its query changes. */
export function useQueue({ listing, size }: LiveListing): Queue {
  const [entries, setEntries] = useState<Entry[]>([]);
  const [tidyings, setTidyings] = useState(0);
  const query = useRef(listing?.query);
  /** Finished cards that `tidy` has removed. A list that lags may still have them, and must not bring them back. */
  const cleared = useRef<Row[]>([]);
  const wasCleared = (row: Row): boolean =>
    cleared.current.some(({ id, status }) => id === row.id && status === row.status);
  const rows = (): Row[] => listing?.rows.filter((row) => !wasCleared(row) && !connection.isErased(row.id)) ?? [];
  useChanges(
    ({ kind }) => kind === 'erased' && setEntries((old) => old.filter(({ row }) => !connection.isErased(row.id))),
  );

  useLayoutEffect(() => {
    const same = query.current === listing?.query;
    query.current = listing?.query;
    cleared.current = listing?.rows.filter(wasCleared) ?? [];
    // A card that the new query also finds stays mounted and will not call `onFinished` again, so keep its flag.
    const restart = (old: Entry[]): Entry[] =>
      old.reduce((next, { row, finished }) => markFinished(next, row.id, finished), merge([], rows(), size));
    setEntries((old) => (same ? merge(old, rows(), size) : restart(old)));
  }, [listing, size]);

  function tidy(): void {
    cleared.current.push(...entries.filter(({ finished }) => finished).map(({ row }) => row));
    setEntries(merge([], rows(), size));
    setTidyings(tidyings + 1);
  }

  return {
    entries,
    outOfOrder: isOutOfOrder(entries, rows(), size),
    heldBack: countHeldBack(entries, rows(), size),
    tidyings,
    markFinished: (id, finished) => setEntries((old) => markFinished(old, id, finished)),
    tidy,
  };
}
