import { useRef, useState } from 'react';
import type { StoredCommand } from '../../../domain/actions/resource';
import { statusOf } from '../../../domain/calls/status';
import type { Connection } from './connection';
import { useConnection, useDraft } from './context';
import { isTemporary, mayHaveArrived, type Problem, type Reply } from './problems';
import { pause, useTask } from './tasks';

/** Each repeat adds a signal to the workflow's history, so the delay between repeats doubles while no worker runs. */
const FIRST_REPEAT_MS = 1000;
const SLOWEST_REPEAT_MS = 60_000;

/** A write, as data that a tab can keep across a reload. Sending the same one again is a repeat, never a second command. */
export interface Command {
  method?: 'PATCH' | 'DELETE';
  path: string;
  body?: object;
  key: string;
}

/** A random key. Browsers withhold `crypto.randomUUID` on plain HTTP, which is how a phone may reach a laptop. */
export function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}

export function post<T extends object>(
  connection: Connection,
  { method, path, body, key }: Command,
  signal?: AbortSignal,
): Promise<Reply<T>> {
  return connection.call<T>({ method: method ?? 'POST', path, body }, { idempotencyKey: key, signal });
}

/** Whether Temporal has stored the command, and no worker has judged it yet. */
export function isQueued(reply: Reply<object>): boolean {
  return reply.ok && statusOf(reply.body) === 202;
}

/** Repeats a command until it has a verdict. Gives undefined if aborted. */
export async function awaitVerdict<T extends object>(
  connection: Connection,
  command: Command,
  signal: AbortSignal,
): Promise<Reply<T> | undefined> {
  for (let wait = FIRST_REPEAT_MS; ; wait = Math.min(wait * 2, SLOWEST_REPEAT_MS)) {
    await pause(wait, signal);
    const reply = await post<T>(connection, command, signal);
    if (signal.aborted) return undefined;
    if (reply.ok ? !isQueued(reply) : !isTemporary(reply.problem)) return reply;
  }
}

export type Progress =
  | { is: 'idle' }
  | { is: 'sending' }
  /** Temporal has stored the command, and no worker has judged it yet. */
  | { is: 'saved'; stored?: StoredCommand[] }
  | { is: 'applied' }
  | { is: 'failed'; problem: Problem };

export interface CommandSender {
  progress: Progress;
  /** A command is on its way or waits for its verdict, and `send` does nothing. */
  busy: boolean;
  send: (path: string, body?: object, method?: Command['method']) => void;
  /** Stops telling of a command that failed. */
  dismiss: () => void;
}

/**
 * Sends one command at a time. A command that has no verdict yet is kept in the tab's storage under `name`, so the wait
 * goes on after a reload. `onResult` gets the resource that came with the verdict, and whether the command was applied.
 */
export function useCommand<T extends object>(
  name: string,
  onResult?: (result: T, applied: boolean) => void,
): CommandSender {
  const connection = useConnection();
  const [saved, setSaved] = useDraft<Command | null>(`saved:${name}`, null);
  const [command, setCommand] = useState(saved);
  const [progress, setProgress] = useState<Progress>({ is: saved ? 'saved' : 'idle' });
  /** The last command, while it is not known whether it arrived. Sending the same again must reuse its key. */
  const maybeSent = useRef<{ fingerprint: string; key: string }>(undefined);
  const busy = progress.is === 'sending' || progress.is === 'saved';

  useTask(
    async (signal) => {
      if (!command) return;
      let reply: Reply<T> | undefined = command === saved ? undefined : await post<T>(connection, command);
      if (!reply || isQueued(reply)) {
        setSaved(() => command);
        setProgress({ is: 'saved' });
        reply = await awaitVerdict<T>(connection, command, signal);
        if (!reply) return;
        setSaved(() => undefined);
      }
      if (reply.ok || !mayHaveArrived(reply.problem)) maybeSent.current = undefined;
      const result = reply.ok ? reply.body : (reply.problem.resource as T | undefined);
      if (result) onResult?.(result, reply.ok);
      setProgress(reply.ok ? { is: 'applied' } : { is: 'failed', problem: reply.problem });
    },
    [command],
  );

  function send(path: string, body?: object, method?: Command['method']): void {
    if (busy) return;
    const fingerprint = JSON.stringify([path, body, method]);
    if (maybeSent.current?.fingerprint !== fingerprint) maybeSent.current = { fingerprint, key: newKey() };
    setProgress({ is: 'sending' });
    setCommand({ method, path, body, key: maybeSent.current.key });
  }

  return { progress, busy, send, dismiss: () => setProgress((now) => (now.is === 'failed' ? { is: 'idle' } : now)) };
}
