import { useMemo, useRef } from 'react';
import { ACTION_STATUSES, endsWait, isApprovedByPolicy } from '../../domain/actions/resource';
import type { ListPage } from '../../domain/journal/lists';
import { untilAborted } from '../../domain/shared/abort';
import { pathOf, type Connection } from './live/connection';
import { NOBODY, readerOf, useChanges, useConnection, useSession } from './live/context';
import { newerOf } from './live/newer';
import { isTemporary } from './live/problems';
import { collectionOf, isFinal, type ParleyRequest } from './live/statuses';
import { Store, useStore } from './live/store';
import { pause, RETRY_MS, useTask } from './live/tasks';

export interface RequestsOptions {
  /** Default: all that the token may see. */
  sessionId?: string;
  /** Called when a request that waited for a person has something to tell the agent. Not for what had before the page opened. */
  onSettled?: (request: ParleyRequest) => void;
}

/** Each list has the oldest first. */
export interface Requests {
  /** What has not ended: it waits for somebody, or is being carried out. */
  waiting: ParleyRequest[];
  /** Those that have ended, from the latest 200 questions and 200 actions on. */
  ended: ParleyRequest[];
  /** Both together. A card that is drawn from this list keeps its place and its focus as it ends. */
  requests: ParleyRequest[];
  /** False until the first read, and while the lists may be out of date. */
  connected: boolean;
}

const PAGE = 200;
const POLL_MS = { visible: 2500, hidden: 60_000 };
const OPEN = { clarifications: ['pending'], actions: ACTION_STATUSES.filter((status) => !isFinal(status)) };

/** What the agent would be told now, or undefined while it could only be told to wait. */
function newsOf(request: ParleyRequest, wasHeld: boolean): string | undefined {
  if ('questions' in request) return request.status === 'pending' ? undefined : 'ended';
  const { status, timeline } = request;
  const tookTime = timeline.some(({ event }) => event === 'awaiting_confirmation' || event === 'submitted');
  if (!endsWait(request) || !(tookTime || wasHeld)) return undefined;
  // The agent runs an `approved` tool itself, so its outcome is no news.
  return isFinal(status) || status === 'approved' ? 'ended' : status;
}

/** An action is no request to anybody until it has a prompt, nor while it runs by policy alone. */
function isShown(request: ParleyRequest): boolean {
  if ('questions' in request) return true;
  const isRunning = request.status === 'executing' || (request.status === 'approved' && !request.paused);
  return request.status !== 'preparing' && !(isRunning && isApprovedByPolicy(request));
}

/** One reader's requests in one session. */
class Tracker {
  readonly view = new Store({ requests: [] as ParleyRequest[], current: false });
  /** Aborts when the lists must be read again. */
  outdated = new AbortController();
  onSettled?: RequestsOptions['onSettled'];
  private readonly known = new Map<string, ParleyRequest>();
  private readonly told = new Map<string, string>();
  private hasRead = false;

  constructor(
    private readonly connection: Connection,
    private readonly sessionId: string | undefined,
  ) {}

  /** `isLive` is true for an event, which is news even before the first read has ended. */
  receive(copy: ParleyRequest, isLive = false): void {
    if (this.sessionId !== undefined && copy.session_id !== this.sessionId) return;
    const request = newerOf(this.known.get(copy.id), copy);
    this.known.set(request.id, request);
    this.connection.remember(request);
    if ('paused' in request && request.paused) this.told.set(request.id, 'held');
    const news = newsOf(request, this.told.has(request.id));
    if (news === undefined || news === this.told.get(request.id)) return;
    this.told.set(request.id, news);
    // By itself, so that an error in the callback cannot stop the stream.
    if (this.hasRead || isLive) queueMicrotask(() => this.onSettled?.(request));
  }

  show(current = this.view.value.current): void {
    for (const id of this.known.keys()) if (this.connection.isErased(id)) this.known.delete(id);
    const requests = [...this.known.values()].filter(isShown).sort((a, b) => a.created_at.localeCompare(b.created_at));
    const before = this.view.value;
    const same =
      requests.length === before.requests.length && requests.every((each, at) => each === before.requests[at]);
    if (!same || current !== before.current) this.view.set({ requests: same ? before.requests : requests, current });
  }

  /** False if something could not be read. */
  async read(hasJournal: boolean, signal: AbortSignal): Promise<boolean> {
    const unlisted = new Set(this.known.keys());
    const toRead = new Set<string>();
    const list = async (collection: string, status?: string, cursor?: string): Promise<string | null | false> => {
      const query = { session_id: this.sessionId, status, cursor, limit: PAGE, expand: hasJournal || undefined };
      const reply = await this.connection.call<ListPage>(
        { method: 'GET', path: `/v1/${collection}`, query },
        { signal },
      );
      if (!reply.ok && !isTemporary(reply.problem)) console.error(`useRequests was refused: ${reply.problem.detail}`);
      if (!reply.ok || signal.aborted) return false;
      for (const item of reply.body.items) {
        unlisted.delete(item.id);
        if (hasJournal) this.receive(item as unknown as ParleyRequest);
        else if (this.known.get(item.id)?.status !== item.status) toRead.add(item.id);
      }
      return reply.body.next_cursor;
    };
    const listed = await Promise.all(
      Object.entries(OPEN).map(async ([collection, open]) => {
        const more = await list(collection);
        if (!more) return more === null;
        // What still waits may be older than the latest page.
        for (const status of hasJournal ? [open.join()] : open) {
          let cursor: string | null | false | undefined;
          do cursor = await list(collection, status, cursor || undefined);
          while (cursor);
          if (cursor === false) return false;
        }
        return true;
      }),
    );
    if (listed.includes(false)) return false;
    // What was open and is not listed may have ended since, and be older than the latest page.
    for (const id of unlisted) if (!isFinal(this.known.get(id)?.status ?? '')) toRead.add(id);
    for (const id of toRead) {
      const reply = await this.connection.call<ParleyRequest>(
        { method: 'GET', path: pathOf(collectionOf(id), id) },
        { signal },
      );
      if (signal.aborted || (!reply.ok && isTemporary(reply.problem))) return false;
      if (reply.ok) this.receive(reply.body);
      else this.known.delete(id);
    }
    this.hasRead = true;
    return true;
  }
}

/** The questions and actions of a session, kept current. */
export function useRequests({ sessionId, onSettled }: RequestsOptions = {}): Requests {
  const connection = useConnection();
  const session = useSession();
  const journal = useStore(connection.journal);
  const reachable = useStore(connection.reachable);
  const reader = readerOf(session);
  const tracker = useMemo(() => new Tracker(connection, sessionId), [connection, sessionId, reader]);
  const latest = useRef(onSettled);
  latest.current = onSettled;
  tracker.onSettled = (request) => latest.current?.(request);

  useChanges((change) => {
    if (change.kind === 'gap') return tracker.outdated.abort();
    if (change.kind === 'event' && !change.type.startsWith('subagent.'))
      tracker.receive(change.resource as ParleyRequest, true);
    tracker.show();
  });
  useTask(
    async (signal) => {
      while (session !== NOBODY && journal !== 'unknown' && !signal.aborted) {
        tracker.outdated = new AbortController();
        const current = await tracker.read(journal === 'live', signal);
        if (signal.aborted) return;
        tracker.show(current);
        if (current && journal === 'live') await untilAborted(signal, tracker.outdated.signal);
        else await pause(document.hidden ? POLL_MS.hidden : current ? POLL_MS.visible : RETRY_MS, signal);
      }
    },
    [tracker, session, journal],
  );

  const { requests, current } = useStore(tracker.view);
  const lists = useMemo(() => {
    const having = (ended: boolean): ParleyRequest[] => requests.filter(({ status }) => isFinal(status) === ended);
    return { requests, waiting: having(false), ended: having(true) };
  }, [requests]);
  return { ...lists, connected: current && reachable };
}
