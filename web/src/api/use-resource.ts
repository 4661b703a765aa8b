import { useRef, useState } from 'preact/hooks';
import { pause, RETRY_MS, useTask } from '../shared/tasks';
import { get, isPassing, type Problem } from './http';
import { useCommand, type Commander } from './use-command';

/** `wait` for what is about to change, `poll` for what an operator may change some day, else `rest`. */
export type Pace = 'wait' | 'poll' | 'rest';

/** A wait ends early only at an outcome, so this is how late a step on the way there can show. */
const WAIT_S = 5;
/** All tabs share six connections to a host. Further resources are read now and then instead. */
const MAX_WAITS = 2;
const GAP_MS = { afterWait: 1000, afterRead: 3000, poll: 10_000, hidden: 30_000 };

let waits = 0;

export interface Followed<T> extends Commander {
  resource?: T;
  /** Why it can no longer be read. */
  problem?: Problem;
}

/** Reads a resource, keeps it current at the pace that its state calls for, and sends it commands. */
export function useResource<T>(path: string, paceOf: (resource: T) => Pace): Followed<T> {
  const [resource, setResource] = useState<T>();
  const [problem, setProblem] = useState<Problem>();
  const accepted = useRef(0);
  const commander = useCommand<T>((judged) => {
    accepted.current++;
    setResource(judged);
  });
  const usual = resource === undefined ? 'load' : paceOf(resource);
  const pace = commander.progress.is === 'saved' ? 'wait' : usual;

  useTask(
    async (signal) => {
      if (pace === 'rest') return;
      if (pace === 'poll') await pause(GAP_MS.poll, signal);
      while (!signal.aborted) {
        const before = accepted.current;
        const waiting = pace === 'wait' && waits < MAX_WAITS && !document.hidden;
        if (waiting) waits++;
        const reply = await get<T>(waiting ? `${path}?wait=${WAIT_S}` : path, signal);
        if (waiting) waits--;
        if (signal.aborted) return;
        if (!reply.ok && !isPassing(reply.problem)) return setProblem(reply.problem);
        // A read that a verdict overtook may be the older of the two.
        if (reply.ok && before === accepted.current) setResource(reply.body);
        const gap = pace === 'poll' ? GAP_MS.poll : waiting ? GAP_MS.afterWait : GAP_MS.afterRead;
        await pause(document.hidden ? GAP_MS.hidden : reply.ok ? gap : RETRY_MS, signal);
      }
    },
    [path, pace],
  );

  return { resource, problem, ...commander };
}
