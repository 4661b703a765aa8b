import { useRef, useState } from 'preact/hooks';
import { pause, useTask } from '../shared/tasks';
import { isPassing, isUnsure, newKey, post, type Command, type Problem, type Reply } from './http';

/** Each repeat adds a signal to the workflow's history, so they thin out while no worker runs. */
const FIRST_REPEAT_MS = 1000;
const SLOWEST_REPEAT_MS = 60_000;

export type Progress =
  | { is: 'idle' }
  | { is: 'sending' }
  /** 202: Temporal has it, and no worker has judged it. */
  | { is: 'saved' }
  | { is: 'applied' }
  | { is: 'failed'; problem: Problem };

/** Repeats a command that was answered 202 until it has a verdict. Undefined if aborted. */
export async function awaitVerdict<T>(command: Command, signal: AbortSignal): Promise<Reply<T> | undefined> {
  for (let wait = FIRST_REPEAT_MS; !signal.aborted; wait = Math.min(wait * 2, SLOWEST_REPEAT_MS)) {
    await pause(wait, signal);
    const reply = await post<T>(command, signal);
    if (reply.ok ? reply.status !== 202 : !isPassing(reply.problem)) return reply;
  }
  return undefined;
}

export interface Commander {
  progress: Progress;
  /** A command is on its way or waits for its verdict, and `send` does nothing. */
  busy: boolean;
  /** `occasion` tells apart two commands that read the same, such as the retries of two attempts. */
  send(path: string, body?: object, occasion?: number): void;
}

/** Sends one command at a time. `onResource` gets the state that came with its verdict, won or lost. */
export function useCommand<T>(onResource?: (resource: T) => void): Commander {
  const [progress, setProgress] = useState<Progress>({ is: 'idle' });
  const [command, setCommand] = useState<Command>();
  const unjudged = useRef<{ signature: string; key: string }>(undefined);
  const busy = progress.is === 'sending' || progress.is === 'saved';

  useTask(
    async (signal) => {
      if (!command) return;
      let reply: Reply<T> | undefined = await post<T>(command);
      if (reply.ok && reply.status === 202) {
        setProgress({ is: 'saved' });
        reply = await awaitVerdict<T>(command, signal);
      }
      if (!reply || signal.aborted) return;
      if (reply.ok || !isUnsure(reply.problem)) unjudged.current = undefined;
      const resource = reply.ok ? reply.body : reply.problem.resource;
      if (resource) onResource?.(resource);
      setProgress(reply.ok ? { is: 'applied' } : { is: 'failed', problem: reply.problem });
    },
    [command],
  );

  function send(path: string, body: object = {}, occasion?: number): void {
    if (busy) return;
    const signature = JSON.stringify([path, body, occasion]);
    if (unjudged.current?.signature !== signature) unjudged.current = { signature, key: newKey() };
    setProgress({ is: 'sending' });
    setCommand({ path, body, key: unjudged.current.key });
  }

  return { progress, busy, send };
}
