import { withinDeadline } from '../../config/deadline';
import type { Flow, FlowTypes } from '../../domain/shared/flow';
import { literal } from '../../domain/shared/markdown';
import { firstState, keywordsFor, storedSummary, SUMMARY_MEMO, type StartOptions } from '../../domain/shared/record';
import { UNLISTED_FOR, UNLISTED_SIGNAL, UNLISTED_WORKFLOW } from '../../domain/shared/registers';
import type { BaseContext } from '../../temporal/context';
import type { AnyFlow } from '../../temporal/flows';
import { hash } from '../../temporal/hash';
import { decodeSignal, eventsOf } from '../../temporal/history';
import { IF_STARTED, rpc } from '../../temporal/rpc';
import type { ClientContext } from '../context';

const unlistedIdOf = (taskQueue: string, sessionId: string): string => `unlisted_${hash(taskQueue, sessionId)}`;

/** Records a new resource that the journal did not take. */
export async function addUnlisted({ temporal, taskQueue }: BaseContext, sessionId: string, id: string): Promise<void> {
  await rpc(temporal, () =>
    temporal.workflow.signalWithStart(UNLISTED_WORKFLOW, {
      workflowId: unlistedIdOf(taskQueue, sessionId),
      taskQueue,
      signal: UNLISTED_SIGNAL,
      signalArgs: [id],
      startDelay: UNLISTED_FOR,
      staticSummary: "Parley: a session's new questions and actions, until lists show them",
    }),
  );
}

export async function unlistedIn({ temporal, taskQueue }: BaseContext, sessionId: string): Promise<string[]> {
  const workflowId = unlistedIdOf(taskQueue, sessionId);
  const ids: unknown[] = [];
  for await (const { workflowExecutionSignaledEventAttributes: signal } of eventsOf(temporal, { workflowId })) {
    if (signal?.signalName === UNLISTED_SIGNAL)
      ids.push(...(await decodeSignal(temporal, signal.input?.payloads, { workflowId })));
  }
  return ids.filter((id) => typeof id === 'string');
}

export interface Start {
  workflowId: string;
  /** The REST body. */
  body: unknown;
  options: StartOptions;
  /** Whether a workflow id whose run has closed may serve a new resource. Default false. */
  reuseId?: boolean;
  /** When what `options` say goes stale. Temporal must have the start by then, and the journal is awaited no longer. */
  deadline?: number;
  /** True if an `Idempotency-Key` names the workflow id, which then stays taken after Temporal has forgotten it. */
  keyed?: boolean;
  /** True if the caller goes on to wait for the new resource. */
  awaited?: boolean;
}

/** Starts a resource's workflow, listed from its first moment. Undefined if the workflow id is taken. */
export async function startResource<T extends FlowTypes>(
  context: ClientContext,
  flow: Flow<T>,
  { workflowId, body, options, reuseId, deadline }: Start,
): Promise<{ resource: T['resource']; runId: string } | undefined> {
  const { temporal, taskQueue, journal } = context;
  const viewAs = (firstRunId: string): T['resource'] =>
    flow.view(firstState(flow, { workflowId, firstRunId, startedAt: Date.now() }, body, options));
  const { id: _notYetKnown, ...summary } = storedSummary(flow, viewAs(''));

  const start = () =>
    temporal.workflow.start(flow.workflowType, {
      workflowId,
      taskQueue,
      args: [body, options],
      workflowIdReusePolicy: reuseId ? 'ALLOW_DUPLICATE' : 'REJECT_DUPLICATE',
      memo: { [SUMMARY_MEMO]: summary },
      typedSearchAttributes: keywordsFor(summary.status, summary.session_id),
      staticSummary: `Parley ${flow.name}: ${literal(summary.text, 140)}`,
    });
  const handle = await rpc(temporal, deadline ? () => temporal.withDeadline(deadline, start) : start, IF_STARTED);
  if (!handle) return undefined;
  const runId = handle.firstExecutionRunId;
  const resource = viewAs(runId);
  const list = async (): Promise<void> => {
    const isListed = await journal?.created(flow as unknown as AnyFlow, resource, runId, options.digest);
    const waitsForPeople = flow.name === 'action' || flow.name === 'clarification';
    if (!isListed && waitsForPeople && summary.session_id) await addUnlisted(context, summary.session_id, resource.id);
  };
  await (deadline ? withinDeadline(deadline, list).catch(() => undefined) : list());
  return { resource, runId };
}
