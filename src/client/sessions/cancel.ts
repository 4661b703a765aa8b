import { actionFlow } from '../../domain/actions/flow';
import { clarificationFlow } from '../../domain/clarifications/flow';
import { VERDICT_WAIT_S } from '../../domain/shared/commands';
import { notActive, ParleyError } from '../../domain/shared/errors';
import type { Flow, FlowTypes } from '../../domain/shared/flow';
import type { Address } from '../../domain/shared/ids';
import type { Broadcast, BroadcastTarget } from '../../domain/shared/broadcast';
import type { BaseContext } from '../../temporal/context';
import { randomId } from '../../temporal/hash';
import { decode, describeRun, eventsOf } from '../../temporal/history';
import { readMark, type Mark } from '../../temporal/marks';
import { isFirstInLine, sendSignal, type BroadcastRun } from '../../temporal/broadcast';
import type { Watch } from '../../temporal/watch';
import type { ClientContext } from '../context';

/*
 * A session's cancel sets a mark, and then signals each resource that it can find. The mark covers whatever Temporal
 * started before it. Whoever would decide a covered resource signals the cancel first, so the order of two signals in
 * one history settles every race.
 */

/** What a session's cancel ends, and by which command. */
export function cancelTargets(body: object): BroadcastTarget[] {
  return [
    { workflowType: clarificationFlow.workflowType, statuses: ['pending'], signal: 'cancel', body },
    {
      workflowType: actionFlow.workflowType,
      statuses: ['preparing', 'awaiting_confirmation', 'approved'],
      signal: 'cancel_unconfirmed',
      body,
    },
  ];
}

/** The cancel's `by` and `reason`, unless they have been erased. */
async function bodyOf({ temporal }: BaseContext, workflowId: string): Promise<object> {
  for await (const { workflowExecutionStartedEventAttributes: started } of eventsOf(temporal, { workflowId })) {
    const [broadcast] = await decode(temporal, started?.input?.payloads, { workflowId });
    return (broadcast as Broadcast).targets[0]?.body ?? {};
  }
  return {};
}

async function signalCancel(
  context: BaseContext,
  { details = randomId() }: Mark,
  { address, signal, at }: { address: Address; signal: string } & Pick<BroadcastRun, 'at'>,
): Promise<void> {
  await sendSignal(context.temporal, { id: details, at }, address, { signal, body: await bodyOf(context, details) });
}

/**
 * Throws a 409 if the resource's session has been cancelled. It returns if an earlier command may yet win, such as the
 * first delivery of this same one. The cancel is then stored ahead of whatever the caller goes on to send.
 */
export async function refuseIfCancelled<T extends FlowTypes>(
  context: ClientContext,
  flow: Flow<T>,
  watch: Watch<T>,
  { name, at }: { name: string; at: number },
): Promise<void> {
  const target = cancelTargets({}).find(({ workflowType }) => workflowType === flow.workflowType);
  const waits = (): boolean => !watch.closed && (target?.statuses.includes(watch.reading.resource.status) ?? false);
  if (!target || name === 'cancel' || name === 'report' || !waits()) return;
  await context.journal?.notedCancels.sendBeforeDeciding();
  const mark = await readMark(context, 'cancel', flow.summarise(watch.resource).session_id ?? '');
  if (!mark || mark.at < watch.reading.startedAt) return;

  const { signal } = target;
  const isStored = (): boolean => watch.reading.unjudgedCommands.includes(signal);
  // With the command's own time of receipt, the cancel cannot be too late where the command is not.
  if (!isStored()) await signalCancel(context, mark, { address: watch.reading.address, signal, at });
  await watch.until(() => !waits() || isStored(), VERDICT_WAIT_S);
  if (!waits() || !isFirstInLine(watch.reading, signal)) return;
  throw new ParleyError(notActive(`This ${flow.name}'s session has been cancelled.`), { resource: watch.resource });
}

/** For an action that a policy is about to approve. If its session's cancel covers it, this signals that and gives true. */
export async function cancelIfCovered(context: BaseContext, sessionId: string, workflowId: string): Promise<boolean> {
  const mark = await readMark(context, 'cancel', sessionId);
  const run = mark && (await describeRun(context.temporal, { workflowId }));
  if (!mark || !run || mark.at < run.startedAt) return false;
  await signalCancel(context, mark, { address: { workflowId }, signal: 'cancel_unconfirmed', at: mark.at });
  return true;
}
