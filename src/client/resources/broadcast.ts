import { addressOf } from '../../domain/shared/ids';
import { broadcastByIndex } from '../../temporal/list-index/broadcast';
import type { ClientContext } from '../context';
import { flowOfType } from '../../temporal/flows';
import { mayWaitIn } from '../sessions/members';
import {
  beginBroadcast,
  deliverForCaller,
  reachedBy,
  type Addressee,
  type BroadcastOrder,
  type Reached,
} from '../../temporal/broadcast';

function addresseesAmong(ids: string[], { targets }: BroadcastOrder): Addressee[] {
  return targets.flatMap((target) => {
    const flow = flowOfType(target.workflowType);
    return ids.flatMap((id) => {
      const address = flow && id.startsWith(flow.prefix) && addressOf(flow, id);
      return address ? { id, flow, address, target } : [];
    });
  });
}

/** Sends a command to everything that matches and was created before this call. */
export async function broadcast(context: ClientContext, order: BroadcastOrder): Promise<Reached> {
  const { sessionId } = order;
  if (sessionId === undefined || !context.journal)
    return broadcastByIndex(context, order, await beginBroadcast(context, order));
  // The broadcast's workflow will do the job, so a list that fails is no refusal.
  const [run, ids] = await Promise.all([
    beginBroadcast(context, order),
    mayWaitIn(context, sessionId).catch(() => undefined),
  ]);
  if (!ids) return { ids: [], status: 202 };
  const addressees = addresseesAmong(ids, order);
  const deliveries = await deliverForCaller(context.temporal, run, addressees);
  const unjudged = addressees.filter(
    ({ flow }, index) => flow.settlesBy && (deliveries[index] === 'certain' || deliveries[index] === 'contested'),
  );
  await context.journal.nudges.send(unjudged.map(({ id }) => id));
  return reachedBy(addressees, deliveries);
}
