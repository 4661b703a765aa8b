import { useRef, useState } from 'preact/hooks';
import { untilAborted } from '../../../src/domain/shared/abort';
import { useChanges } from '../../../src/sdk/react/live/context';
import { settle, isTemporary, type Problem } from '../../../src/sdk/react/live/problems';
import { useStore } from '../../../src/sdk/react/live/store';
import { pause, RETRY_MS, useTask } from '../../../src/sdk/react/live/tasks';
import { journal } from '../api/client';
import { MAX_PAGE } from '../api/lists';
import type { Resource } from '../api/types';
import { readFromIndex, readFromJournal, type Listing, type QueueQuery } from './read';

export const PAGE_SIZE = 25;

/** How often to poll with no journal. An API process makes about four list calls a second, for all callers together. */
const POLL_MS = { perCall: 1250, offScreen: 15_000, hidden: 60_000 };
/** The pause after a read of the journal. It doubles while changes keep coming, so that a burst costs few reads. */
const COOLDOWN_MS = { least: 500, most: 4000 };

export interface LiveListing {
  /** Undefined until the first answer. It stays while the answer to a new query is being read. */
  listing?: Listing & { query: string };
  problem?: Problem;
  /** The latest read failed for a reason that may pass, so `listing` may be out of date. */
  retrying: boolean;
  /** How many rows are wanted on the screen. */
  size: number;
  showMore(): void;
}

/** Whether an event about `resource` could change a list of `statuses`. */
function couldChangeList(statuses: string[], resource: Resource): boolean {
  const timeline = 'timeline' in resource ? (resource.timeline as { event: string }[]) : undefined;
  const reached = timeline?.map(({ event }) => event) ?? ('questions' in resource ? ['pending'] : []);
  return reached.some((status) => statuses.includes(status));
}

/** Keeps a list current: it is read again when the feed tells of a change, or polled where there is no feed. */
export function useListing(query: QueueQuery | undefined, onScreen: boolean): LiveListing {
  const state = useStore(journal);
  const [listing, setListing] = useState<LiveListing['listing']>();
  const [problem, setProblem] = useState<Problem>();
  const [retrying, setRetrying] = useState(false);
  const [size, setSize] = useState(PAGE_SIZE);
  const key = JSON.stringify(query);
  const statuses = query?.sources.flatMap((source) => source.statuses) ?? [];
  /** Aborts at the first change since the list was last read. */
  const changed = useRef(new AbortController());
  useChanges((change) => {
    if (change.kind !== 'event' || couldChangeList(statuses, change.resource)) changed.current.abort();
  });

  /** Reads the list, and gives how long to wait before polling again, or undefined if the feed will say when. */
  async function refresh(asked: QueueQuery, signal: AbortSignal): Promise<number | undefined> {
    changed.current = new AbortController();
    const fromJournal = state === 'live' ? await settle(readFromJournal(asked, size, signal)) : undefined;
    const fallBack = !fromJournal || (!fromJournal.ok && isTemporary(fromJournal.problem));
    const reply = fallBack ? await settle(readFromIndex(asked, signal)) : fromJournal;
    if (signal.aborted) return 0;
    const temporary = !reply.ok && isTemporary(reply.problem);
    setRetrying(temporary);
    if (temporary) return RETRY_MS;
    if (!reply.ok) {
      setProblem(reply.problem);
      return POLL_MS.hidden;
    }
    setProblem(undefined);
    setListing({ ...reply.body, query: key });
    if (!fallBack) return undefined;
    const calls = statuses.length + Math.floor(reply.body.total / MAX_PAGE);
    return document.hidden ? POLL_MS.hidden : onScreen ? POLL_MS.perCall * Math.max(2, calls) : POLL_MS.offScreen;
  }

  useTask(
    async (signal) => {
      if (!query) {
        setListing(undefined);
        setProblem(undefined);
      }
      let cooldown = COOLDOWN_MS.least;
      while (query && state !== 'unknown' && !signal.aborted) {
        const pollIn = await refresh(query, signal);
        await pause(pollIn ?? cooldown, signal);
        if (pollIn !== undefined) continue;
        cooldown = changed.current.signal.aborted ? Math.min(cooldown * 2, COOLDOWN_MS.most) : COOLDOWN_MS.least;
        await untilAborted(signal, changed.current.signal);
      }
    },
    [key, state, size, state !== 'live' && onScreen],
  );

  return { listing, problem, retrying, size, showMore: () => setSize(size + PAGE_SIZE) };
}
