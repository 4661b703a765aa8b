import type { Action } from '../../domain/actions/resource';
import { notActive, ParleyError } from '../../domain/shared/errors';
import type { Flow, FlowTypes } from '../../domain/shared/flow';
import { VERDICT_WAIT_S } from './commands';
import type { ClientContext } from './context';
import { sendSignal } from './sweep-run';
import type { Watch } from './watch';

const CANCELLED_WITH_SESSION = ['clarification', 'action'];

/**
 * A large session's cancel takes a while to reach everything, and no later command may get there before it. So this
 * delivers the cancel first. It throws a 409 if no worker judges the cancel, since `command` could only be refused.
 */
export async function deliverOwedCancel<T extends FlowTypes>(
  { journal, temporal }: ClientContext,
  flow: Flow<T>,
  watch: Watch<T>,
  command: string,
): Promise<void> {
  if (watch.closed || !CANCELLED_WITH_SESSION.includes(flow.name)) return;
  const owed = await journal?.owedCommand(watch.resource.id);
  const isWaiting = (): boolean => owed?.target.statuses.includes(watch.reading.resource.status) ?? false;
  if (!owed || !isWaiting()) return;
  await sendSignal(temporal, owed.run, { address: watch.reading.address, target: owed.target });
  await watch.until(() => !isWaiting(), VERDICT_WAIT_S);

  // An answer or a confirmation that was stored before the cancel still counts, and this may be its repeat.
  const { status, processing = [] } = watch.resource as Pick<Action, 'status' | 'processing'>;
  const wasDecidedFirst =
    ![...owed.target.statuses, 'cancelled'].includes(status) ||
    (processing[0]?.command ?? owed.target.signal) !== owed.target.signal;
  if (command === 'cancel' || !isWaiting() || wasDecidedFirst) return;
  throw new ParleyError(notActive(`This ${flow.name}'s session has been cancelled.`), { resource: watch.resource });
}
