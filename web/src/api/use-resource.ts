import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { isFinal, isWaiting, needsOperator } from '../shared/statuses';
import { useStore } from '../shared/store';
import { pause, RETRY_MS, useTask } from '../shared/tasks';
import { parley, pathOf, settle } from './client';
import { journal, lastHeardOf, useChanges } from './feed';
import { isTemporary, type Problem } from './problems';
import { newerOf } from './progress';
import type { Collection, Resources, Row } from './types';
import { useCommand, type Commander } from './use-command';

/**
 * How a resource is kept current:
 * - `rest`: it has ended, or the feed or a list will tell of its next change.
 * - `wait`: it is about to change, and nothing else would tell.
 * - `poll`: an operator may change it some day, and nothing else would tell.
 */
type Pace = 'rest' | 'wait' | 'poll';

/** A wait ends early only at an outcome, so this is how late a step on the way there can show. */
const WAIT_S = 5;
/** All tabs share six connections to a host. Further resources are read now and then instead. */
const MAX_WAITS = 2;
const GAP_MS = { afterWait: 1000, afterRead: 3000, poll: 10_000, hidden: 30_000 };

let waits = 0;

/** Where a card stands: what its list knows of it, if it is in one. */
export interface Placement {
  id: string;
  row?: Row;
  /** While a list has it, that list will show when it has left. */
  listed?: boolean;
}

function paceOf(resource: Resources[Collection], { row, listed }: Placement, live: boolean): Pace {
  // The steps of a delivery and of a reply stream are not in the feed.
  const delivering = 'delivery' in resource && (resource.delivery === 'pending' || resource.delivery === 'started');
  if (delivering || ('processing' in resource && resource.processing?.length)) return 'wait';
  if (isFinal(resource.status)) return 'rest';
  if ('stream_id' in resource) return 'poll';
  if (live) return 'rest';
  const asListed = listed && row?.status === resource.status;
  // A vote or an amendment leaves the status as it is, so a list would not show it.
  if (asListed && isWaiting(resource)) return 'approval' in resource && resource.approval ? 'poll' : 'rest';
  return needsOperator(resource) && (asListed || !row || isWaiting(row)) ? 'poll' : 'wait';
}

export interface Followed<T> extends Pick<Commander, 'progress' | 'busy'> {
  resource?: T;
  /** Why it cannot be read. */
  problem?: Problem;
  /** Sends one of the resource's commands, such as `confirm`. */
  send(command: string, body: object): void;
}

/** Keeps one resource current, and sends it commands. Its id must not change. */
export function useResource<C extends Collection>(collection: C, placement: Placement): Followed<Resources[C]> {
  type T = Resources[C];
  const { id, row, listed } = placement;
  const path = pathOf(collection, id);
  const live = useStore(journal) === 'live';
  const [resource, setResource] = useState(row?.resource as T | undefined);
  const [problem, setProblem] = useState<Problem>();
  const [gaps, setGaps] = useState(0);
  const receive = (received: T): void => setResource((known) => newerOf(known, received));
  const commander = useCommand<T>(path, receive);

  useLayoutEffect(() => {
    if (!row?.resource) return;
    receive((lastHeardOf(id) ?? row.resource) as T);
    receive(row.resource as T);
  }, [row?.resource]);
  useChanges((change) => {
    if (change.kind === 'gap') setGaps(gaps + 1);
    else if (change.resource.id === id) receive(change.resource as T);
  });

  const saved = commander.progress.is === 'saved';
  const pace = resource && (saved && !live ? 'wait' : paceOf(resource, placement, live));
  /** Reads it until that has worked once, or with `pace` for as long as it takes. */
  async function read(signal: AbortSignal, repeat?: Pace): Promise<void> {
    while (!signal.aborted) {
      const waiting = repeat === 'wait' && waits < MAX_WAITS && !document.hidden;
      if (waiting) waits++;
      const query = waiting ? { wait: WAIT_S } : {};
      const reply = await settle(parley.request<T>('GET', path, { query }, { signal }));
      if (waiting) waits--;
      if (signal.aborted) return;
      if (!reply.ok && !isTemporary(reply.problem)) return setProblem(reply.problem);
      if (reply.ok) receive(reply.body);
      if (reply.ok && !repeat) return;
      const gap = repeat === 'poll' ? GAP_MS.poll : waiting ? GAP_MS.afterWait : GAP_MS.afterRead;
      await pause(document.hidden ? GAP_MS.hidden : reply.ok ? gap : RETRY_MS, signal);
    }
  }

  useTask(
    async (signal) => {
      if (pace === 'poll') await pause(GAP_MS.poll, signal);
      if (pace === 'poll' || pace === 'wait') await read(signal, pace);
    },
    [pace],
  );
  // After a break in the feed, a change may have gone unseen. A list that still has the resource will bring it.
  const era = `${live}/${gaps}`;
  const listedIn = useMemo(() => row?.resource && era, [row?.resource]);
  const upToDate = row?.resource !== undefined && (listed || listedIn === era);
  useTask(
    async (signal) => {
      if (!resource || !(upToDate || isFinal(resource.status))) await read(signal);
    },
    [era, upToDate],
  );

  return { ...commander, resource, problem, send: (command, body) => commander.send(`${path}/${command}`, body) };
}
