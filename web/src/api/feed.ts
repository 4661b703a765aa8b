import { useLayoutEffect, useRef } from 'preact/hooks';
import { Parley } from '../../../src/sdk/http';
import { Store } from '../shared/store';
import { pause, RETRY_MS, whileVisible } from '../shared/tasks';
import { API_URL, parley, settle, watchedFetch } from './client';
import { isTemporary } from './problems';
import type { Resource } from './types';

/**
 * - `unknown`: the API has not been asked yet.
 * - `live`: the feed reports every change, and lists can be searched and sorted.
 * - `away`: there is a journal, but it is not answering. The page polls until it is back.
 * - `absent`: there is no journal. The page polls.
 */
export type JournalState = 'unknown' | 'live' | 'away' | 'absent';

export const journal = new Store<JournalState>('unknown');

/** A resource has changed, or the feed was interrupted and anything may have. */
export type Change = { kind: 'event'; type: string; resource: Resource } | { kind: 'gap' };

const listeners = new Set<(change: Change) => void>();

export function useChanges(listener: (change: Change) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const forward = (change: Change): void => latest.current(change);
    listeners.add(forward);
    return () => void listeners.delete(forward);
  }, []);
}

const announce = (change: Change): void => listeners.forEach((listener) => listener(change));

/** The latest copies from the feed, by id. An event can arrive before the list that creates its card. */
const recent = new Map<string, Resource>();
const MAX_RECENT = 500;

export function latestFromFeed(id: string): Resource | undefined {
  return recent.get(id);
}

function remember(resource: Resource): void {
  recent.delete(resource.id);
  recent.set(resource.id, resource);
  const [oldest = ''] = recent.keys();
  if (recent.size > MAX_RECENT) recent.delete(oldest);
}

const TYPES = 'action.*,clarification.*,subagent.*';
/** How often a hidden tab, which holds no connection, catches up for the sake of the count in its title. */
const HIDDEN_MS = 60_000;

/** Hands the feed's events to the listeners. It survives a lost connection, and returns when the API sends an error. */
async function forwardEvents(after: string, signal: AbortSignal): Promise<void> {
  const refused = new AbortController();
  async function fetchOrGiveUp(url: string, init: RequestInit): Promise<Response> {
    const response = await watchedFetch(url, init);
    if (!response.ok) refused.abort();
    return response;
  }
  const { events } = new Parley({ url: API_URL, fetch: fetchOrGiveUp });
  const options = { signal: AbortSignal.any([signal, refused.signal]) };
  for await (const { type, data } of events.follow({ type: TYPES, after, on_outage: 'end' }, options)) {
    // The API could not decode this event, so the screens must read what changed for themselves.
    if ('unreadable' in (data as object)) {
      announce({ kind: 'gap' });
      continue;
    }
    remember(data as Resource);
    announce({ kind: 'event', type, resource: data as Resource });
  }
}

/**
 * Follows the feed for the whole page, on one connection. After the tab was hidden or the journal was away, it skips to
 * the feed's end and has the screens read their lists again, which is quicker than replaying a night's events.
 */
export async function followFeed(signal: AbortSignal): Promise<void> {
  journal.set('unknown');
  recent.clear();
  while (!signal.aborted) {
    const end = await settle(parley.events.list({ after: 'now' }, { signal }));
    if (signal.aborted) return;
    if (!end.ok && !isTemporary(end.problem)) return journal.set('absent');
    const wasLive = journal.value === 'live';
    journal.set(end.ok ? 'live' : 'away');
    if (end.ok) {
      if (wasLive) announce({ kind: 'gap' });
      await whileVisible(signal, (visible) => forwardEvents(end.body.next_cursor, visible));
    }
    await pause(document.hidden ? HIDDEN_MS : RETRY_MS, signal);
  }
}
