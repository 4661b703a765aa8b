import { VERDICT_WAIT_S } from '../domain/shared/commands';
import { isRefusal, ParleyError } from '../domain/shared/errors';
import type { FlowTypes, Resource } from '../domain/shared/flow';
import type { OfTurn, SuspendTurn } from '../domain/shared/turns';
import { hash } from '../temporal/hash';
import type { Resources } from './resources/resources';

type Suspendable = FlowTypes & { resource: Resource & OfTurn & { timeline?: unknown[] } };

/**
 * Gives undefined once the turn is sure to get `turn.ready`, even if the outcome has come meanwhile. If the workflow
 * closed first, so that no event can come, it gives the resource with its outcome.
 */
export async function suspendTurn<T extends Suspendable>(
  resources: Resources<T>,
  { id, timeline, suspended }: T['resource'],
  turn: SuspendTurn,
): Promise<T['resource'] | undefined> {
  if (suspended?.some(({ turn_id, told }) => turn_id === turn.turn_id && told === turn.told)) return undefined;
  const stamp = { id: hash('suspend', turn.turn_id, timeline?.length, turn.told), at: Date.now() };
  try {
    return void (await resources.send(id, 'suspend', turn, {}, { stamp, needsNoVerdict: () => true }));
  } catch (error) {
    if (!isRefusal(error, 'not_active')) throw error;
  }
  const ended = await resources.get(id, { waitS: VERDICT_WAIT_S });
  if (resources.flow.settled(ended)) return ended;
  throw new ParleyError({ code: 'unavailable', message: 'This is being cancelled. Send the request again.' });
}
