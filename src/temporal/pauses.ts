import { setTimeout as wait } from 'node:timers/promises';
import { afterSignal, PAUSES_WORKFLOW, type ActivePause } from '../domain/actions/pauses';
import { ParleyError } from '../domain/shared/errors';
import type { BaseContext } from './context';
import { hash } from './hash';
import { decode, decodeSignal, eventsOf, type HistoryEvent } from './history';
import { rpc } from './rpc';

/** A signal is not in the history while a workflow task is open, which a lost worker's is until it times out. */
const TASK_TIMEOUT_MS = 3000;
const SHOWS_WITHIN_MS = 10_000;
const LOOK_AGAIN_MS = 50;

const workflowIdOf = (taskQueue: string): string => `pauses_${hash(taskQueue)}`;

async function readList({ temporal, taskQueue }: BaseContext): Promise<{ pauses: ActivePause[]; terminated: boolean }> {
  const address = { workflowId: workflowIdOf(taskQueue) };
  const events: HistoryEvent[] = [];
  for await (const event of eventsOf(temporal, address)) events.push(event);
  const last = events.at(-1);
  let pauses: ActivePause[] = [];
  for (const event of last?.workflowExecutionCompletedEventAttributes ? [] : events) {
    const { workflowExecutionStartedEventAttributes: started, workflowExecutionSignaledEventAttributes: signal } =
      event;
    const [body] = await (started ? decode : decodeSignal)(temporal, (started ?? signal)?.input?.payloads, address);
    if (started) pauses = (body ?? []) as ActivePause[];
    if (signal) pauses = afterSignal(pauses, signal.signalName ?? '', body);
  }
  return { pauses, terminated: Boolean(last?.workflowExecutionTerminatedEventAttributes) };
}

/** The pauses in force, oldest first. It is one call to Temporal. */
export async function readPauses(context: BaseContext): Promise<ActivePause[]> {
  return (await readList(context)).pauses;
}

/** Attempts that come this close together share one read. */
export const SHARED_MS = 500;

/** A read, with the time since it was sent. */
export class Read<T> {
  /** One clock can be set back, and the other stops while a machine sleeps. */
  private readonly sentAt = { wall: Date.now(), steady: performance.now() };
  readonly result: Promise<T>;

  constructor(read: () => Promise<T>) {
    this.result = read();
  }

  get ageMs(): number {
    return Math.max(Date.now() - this.sentAt.wall, performance.now() - this.sentAt.steady);
  }
}

/** Begins or ends a pause, and resolves once any reader would see that. */
export async function changePauses(
  context: BaseContext,
  ...[signal, body]: ['pause', ActivePause] | ['resume', { id: string }]
): Promise<void> {
  const { temporal, taskQueue } = context;
  const shows = (pauses: ActivePause[]): boolean => pauses.some(({ id }) => id === body.id) === (signal === 'pause');
  const { pauses, terminated } = await readList(context);
  if (shows(pauses)) return;
  await rpc(temporal, () =>
    temporal.workflow.signalWithStart(PAUSES_WORKFLOW, {
      workflowId: workflowIdOf(taskQueue),
      taskQueue,
      // An operator who terminates the list ends no pause.
      args: [terminated ? pauses : []],
      signal,
      signalArgs: [body],
      workflowTaskTimeout: TASK_TIMEOUT_MS,
      staticSummary: 'Parley: the pauses in force. Leave it open, and end one with DELETE /v1/pauses/ID',
    }),
  );
  const giveUpAt = Date.now() + SHOWS_WITHIN_MS;
  while (!shows(await readPauses(context))) {
    const message = 'Temporal has this change to the pauses, and does not show it yet. Send it again.';
    if (Date.now() > giveUpAt) throw new ParleyError({ code: 'unavailable', message });
    await wait(LOOK_AGAIN_MS);
  }
}
