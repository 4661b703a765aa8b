import { useLayoutEffect, useState } from 'preact/hooks';
import { useLists, type Lists, type Source } from '../api/use-lists';
import { clear, mark, merge, type Entry } from './feed';

export interface Feed extends Lists {
  entries: Entry[];
  /** Those that still wait for someone. */
  waiting: Entry[];
  mark(id: string, finished: boolean): void;
  clear(): void;
}

export function useFeed(sources: Source[], onScreen: boolean): Feed {
  const lists = useLists(sources, onScreen);
  const [entries, setEntries] = useState<Entry[]>([]);
  const rows = lists.listing?.rows;
  useLayoutEffect(() => rows && setEntries((known) => merge(known, rows)), [rows]);
  return {
    ...lists,
    entries: entries.filter(({ stage }) => stage !== 'cleared'),
    waiting: entries.filter(({ listed, stage }) => listed && stage === 'open'),
    mark: (id, finished) => setEntries((known) => mark(known, id, finished)),
    clear: () => setEntries(clear),
  };
}
