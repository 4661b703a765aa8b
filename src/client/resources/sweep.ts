import { addressOf } from '../../domain/shared/ids';
import { sweepByIndex } from '../../temporal/list-index/sweep';
import type { ClientContext } from '../context';
import { flowOfType } from '../../temporal/flows';
import { mayWaitIn } from '../sessions/members';
import {
  beginSweep,
  deliverForCaller,
  sweptBy,
  type Addressee,
  type SweepOrder,
  type Swept,
} from '../../temporal/sweep-run';

function addresseesAmong(ids: string[], { targets }: SweepOrder): Addressee[] {
  return targets.flatMap((target) => {
    const flow = flowOfType(target.workflowType);
    return ids.flatMap((id) => {
      const address = flow && id.startsWith(flow.prefix) && addressOf(flow, id);
      return address ? { id, flow, address, target } : [];
    });
  });
}

/** Sends a command to everything that matches and was created before this call. */
export async function sweep(context: ClientContext, order: SweepOrder): Promise<Swept> {
  const { sessionId } = order;
  if (sessionId === undefined || !context.journal)
    return sweepByIndex(context, order, await beginSweep(context, order));
  // The sweep's workflow will do the job, so a list that fails is no refusal.
  const [run, ids] = await Promise.all([
    beginSweep(context, order),
    mayWaitIn(context, sessionId).catch(() => undefined),
  ]);
  if (!ids) return { ids: [], status: 202 };
  const addressees = addresseesAmong(ids, order);
  return sweptBy(addressees, await deliverForCaller(context.temporal, run, addressees));
}
