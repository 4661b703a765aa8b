import { useState } from 'preact/hooks';
import { useChanges, useSession } from '../../../src/sdk/react/live/context';
import { isWaiting } from '../../../src/sdk/react/live/statuses';
import { useStore } from '../../../src/sdk/react/live/store';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { connection, journal } from '../api/client';
import { MAX_PAGE, readPage } from '../api/lists';
import type { Row } from '../api/types';
import { WaitingCard } from '../cards/waiting-card';
import { timesSeenEnding } from '../shared/endings';

/** Enough to find what one came for. History has the rest. */
const SHOWN = 10;
const UNDER_WAY = 'approved,executing,reconciling,unknown_outcome,retryable_failed';

/** What no longer waits for a person, with what ended last first. */
async function readEarlier(live: boolean, isPerson: boolean, signal: AbortSignal): Promise<Row[]> {
  const filters = live ? { order: '-ended', expand: true, limit: SHOWN * 2 } : { limit: MAX_PAGE };
  const pages = await Promise.all([
    readPage('clarifications', filters, signal),
    readPage('actions', filters, signal),
    // A customer who reloads must still see an action that they confirmed. An operator has Needs attention.
    ...(live && isPerson ? [readPage('actions', { status: UNDER_WAY, expand: true, limit: SHOWN }, signal)] : []),
  ]);
  const seen = timesSeenEnding();
  const endedAt = (row: Row): number =>
    row.ended_at ? Date.parse(row.ended_at) : live ? Date.now() : (seen[row.id] ?? Date.parse(row.created_at));
  return [...new Map(pages.flatMap(({ rows }) => rows).map((row) => [row.id, row])).values()]
    .filter((row) => !isWaiting(row) && row.status !== 'preparing')
    .sort((a, b) => endedAt(b) - endedAt(a));
}

/** The last few questions and actions that have ended. A person may open a link late, or reload while an action runs. */
export function Earlier({ shownIds, tidyings }: { shownIds: string[]; tidyings: number }) {
  const isPerson = useSession().role === 'person';
  const live = useStore(journal) === 'live';
  const [open, setOpen] = useState(isPerson);
  const [erasures, setErasures] = useState(0);
  useChanges(({ kind }) => kind === 'erased' && setErasures((count) => count + 1));
  // Cards that were just tidied away belong here, so each tidying reads the list again.
  const { data } = useQuery(
    async (signal) => (open ? readEarlier(live, isPerson, signal) : undefined),
    [open, live, tidyings, erasures],
  );
  const rows = data?.filter(({ id }) => !shownIds.includes(id) && !connection.isErased(id)).slice(0, SHOWN);
  if (isPerson && open && !rows?.length) return null;
  return (
    <details class="earlier" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Earlier</summary>
      <div class="stack">
        {rows?.map((row) => (
          <WaitingCard key={row.id} id={row.id} row={row} />
        ))}
        {!rows?.length && <p class="quiet">{rows ? 'Nothing has ended lately.' : 'Loading…'}</p>}
        {rows?.length === SHOWN && (
          <a class="link" href="#history">
            More in History
          </a>
        )}
      </div>
    </details>
  );
}
