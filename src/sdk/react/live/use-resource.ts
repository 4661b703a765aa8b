import { useLayoutEffect, useMemo, useState } from 'react';
import { pathOf } from './connection';
import { useChanges, useConnection } from './context';
import { hasUnjudgedCommands, newerOf, newerOfJournalCopy } from './newer';
import { isTemporary, type Problem } from './problems';
import { isFinal, isWaiting, needsOperator, type Collection, type Resources, type Row } from './statuses';
import { useStore } from './store';
import { pause, RETRY_MS, useTask } from './tasks';
import { useCommand, type CommandSender } from './use-command';

/**
 * How a card learns of its resource's next change:
 * - `none`: the card makes no requests. The resource has ended, or the feed or a list will report the change.
 * - `long-poll`: a change is due within seconds, and neither the feed nor a list would report it.
 * - `slow-poll`: a person may change the resource at any time, and neither the feed nor a list would report it.
 */
type RefreshMode = 'none' | 'long-poll' | 'slow-poll';

/** A long poll returns early only for an outcome, so any other change can show this many seconds late. */
const LONG_POLL_S = 5;
/** All tabs share six connections to a host. Resources beyond this many get plain reads in place of long polls. */
const MAX_LONG_POLLS = 2;
const DELAY_MS = { afterLongPoll: 1000, afterPlainRead: 3000, slowPoll: 10_000, hiddenTab: 30_000 };

const ERASURE: Problem = { status: 410, code: 'erased', detail: '' };

let openLongPolls = 0;

/** Which resource to follow, and what a list knows of it. */
export interface ResourceRef {
  id: string;
  /** Its row in the list that brought it, if one did. */
  row?: Row;
  /** Whether the latest read of that list still had it. */
  listed?: boolean;
}

function refreshModeOf(resource: Resources[Collection], { row, listed }: ResourceRef, hasFeed: boolean): RefreshMode {
  // The feed has no events for the steps of a delivery, for a refused command, or for a reply stream.
  const delivering = 'delivery' in resource && (resource.delivery === 'pending' || resource.delivery === 'started');
  if (delivering || hasUnjudgedCommands(resource)) return 'long-poll';
  if (isFinal(resource.status)) return 'none';
  if ('stream_id' in resource) return 'slow-poll';
  if (hasFeed) return 'none';

  const matchesList = listed && row?.status === resource.status;
  if (matchesList && isWaiting(resource)) {
    // A vote or an amendment leaves the status as it is, so the list would not show either.
    return 'approval' in resource && resource.approval ? 'slow-poll' : 'none';
  }
  return needsOperator(resource) && (matchesList || !row || isWaiting(row)) ? 'slow-poll' : 'long-poll';
}

export interface LiveResource<T> extends Pick<CommandSender, 'progress' | 'busy' | 'dismiss'> {
  resource?: T;
  /** Why the resource cannot be read. */
  problem?: Problem;
  /** Sends one of the resource's commands, such as `confirm`. */
  send: (command: string, body: object) => void;
  /** Reads the resource from Temporal, which knows of commands that have not reached the journal. */
  reread: () => void;
}

/** Keeps one resource current, and sends it commands. The id must not change between renders. */
export function useResource<C extends Collection>(collection: C, ref: ResourceRef): LiveResource<Resources[C]> {
  type T = Resources[C];
  const { id, row, listed } = ref;
  const path = pathOf(collection, id);
  const connection = useConnection();
  const hasFeed = useStore(connection.journal) === 'live';
  const [resource, setResource] = useState(row?.resource as T | undefined);
  const [unreadable, setProblem] = useState<Problem>();
  const problem = connection.isErased(id) ? ERASURE : unreadable;
  const [feedGaps, setFeedGaps] = useState(0);
  const [rereads, setRereads] = useState(0);
  const reread = (): void => setRereads((count) => count + 1);
  const receive = (received: T): void => setResource((known) => newerOf(known, received));
  const receiveFromJournal = (copy: unknown): void => setResource((known) => newerOfJournalCopy(known, copy as T));
  const sender = useCommand<T>(path, receive);

  useLayoutEffect(() => {
    if (!row?.resource) return;
    receiveFromJournal(connection.latest(id) ?? row.resource);
    receiveFromJournal(row.resource);
  }, [row?.resource]);
  useChanges((change) => {
    if (change.kind === 'gap') setFeedGaps((gaps) => gaps + 1);
    else if (change.kind === 'erased') {
      if (connection.isErased(id)) setProblem(ERASURE);
    } else if (change.resource.id === id) receiveFromJournal(change.resource);
  });

  /** Reads the resource until aborted. With the mode `none`, it stops after the first read that succeeds. */
  async function read(mode: RefreshMode, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const longPoll = mode === 'long-poll' && openLongPolls < MAX_LONG_POLLS && !document.hidden;
      if (longPoll) openLongPolls++;
      const query = longPoll ? { wait: LONG_POLL_S } : {};
      const reply = await connection.call<T>({ method: 'GET', path, query }, { signal });
      if (longPoll) openLongPolls--;
      if (signal.aborted) return;
      if (!reply.ok && !isTemporary(reply.problem)) return setProblem(reply.problem);
      if (reply.ok) {
        setProblem(undefined);
        receive(reply.body);
      }
      if (reply.ok && mode === 'none') return;
      const delay = DELAY_MS[mode === 'slow-poll' ? 'slowPoll' : longPoll ? 'afterLongPoll' : 'afterPlainRead'];
      await pause(document.hidden ? DELAY_MS.hiddenTab : reply.ok ? delay : RETRY_MS, signal);
    }
  }

  const awaitsVerdict = sender.progress.is === 'saved';
  const mode =
    !resource || problem ? 'none' : awaitsVerdict && !hasFeed ? 'long-poll' : refreshModeOf(resource, ref, hasFeed);
  useTask(
    async (signal) => {
      if (mode === 'slow-poll') await pause(DELAY_MS.slowPoll, signal);
      if (mode !== 'none') await read(mode, signal);
    },
    [mode],
  );

  // A change may be missed while the feed is down, so each gap in the feed calls for one read. A list spares that read
  // if it still has the resource, or if it delivered the resource after the gap.
  const feedConnection = `${hasFeed}/${feedGaps}`;
  const connectionWhenListed = useMemo(() => row?.resource && feedConnection, [row?.resource]);
  const upToDate = row?.resource !== undefined && (listed || connectionWhenListed === feedConnection);
  useTask(
    async (signal) => {
      if (!resource || !(upToDate || isFinal(resource.status))) await read('none', signal);
    },
    [feedConnection, upToDate],
  );

  useTask(async (signal) => (rereads > 0 ? read('none', signal) : undefined), [rereads]);

  return {
    ...sender,
    resource: problem ? undefined : resource,
    problem,
    send: (command, body) => sender.send(`${path}/${command}`, body),
    reread,
  };
}
