import { UNLISTED_FOR, UNLISTED_SIGNAL, UNLISTED_WORKFLOW } from '../../domain/shared/unlisted';
import type { BaseContext } from '../../temporal/context';
import { hash } from '../../temporal/hash';
import { decode, eventsOf } from '../../temporal/history';
import { rpc } from '../../temporal/rpc';

const workflowIdOf = (taskQueue: string, sessionId: string): string => `unlisted_${hash(taskQueue, sessionId)}`;

/** Records a new resource that the journal did not take. */
export async function addUnlisted({ temporal, taskQueue }: BaseContext, sessionId: string, id: string): Promise<void> {
  await rpc(temporal, () =>
    temporal.workflow.signalWithStart(UNLISTED_WORKFLOW, {
      workflowId: workflowIdOf(taskQueue, sessionId),
      taskQueue,
      signal: UNLISTED_SIGNAL,
      signalArgs: [id],
      startDelay: UNLISTED_FOR,
      staticSummary: "Parley: a session's new questions and actions, until lists show them",
    }),
  );
}

export async function unlistedIn({ temporal, taskQueue }: BaseContext, sessionId: string): Promise<string[]> {
  const workflowId = workflowIdOf(taskQueue, sessionId);
  const ids: unknown[] = [];
  for await (const { workflowExecutionSignaledEventAttributes: signal } of eventsOf(temporal, { workflowId })) {
    if (signal?.signalName === UNLISTED_SIGNAL)
      ids.push(...(await decode(temporal, signal.input?.payloads, { workflowId })));
  }
  return ids.filter((id) => typeof id === 'string');
}
