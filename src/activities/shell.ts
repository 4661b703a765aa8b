import { Context } from '@temporalio/activity';
import { contextOf } from '../client/parley-client';
import { VERDICT_WAIT_S } from '../domain/shared/commands';
import { deliverAll, type BroadcastRun } from '../temporal/broadcast';
import { findAddressees } from '../temporal/list-index/broadcast';
import { hasReceivers } from '../config';
import type { ParleyEvent } from '../domain/shared/events';
import { RECEIVERS_MARKER, type Update } from '../domain/shared/record';
import type { Broadcast } from '../domain/shared/broadcast';
import { connectorReceivers } from './connectors/receiver';
import { journalService } from './journal';
import { Receivers } from './events/receivers';
import type { Service, ServiceContext } from './worker/service';

export interface SharedActivities {
  /** Gives its argument back, which puts it in the history as this activity's result. */
  parleyRecord: (update: Update) => Promise<Update>;
  /** For a run that has no `since`. */
  parleyHasReceivers: () => Promise<boolean>;
  /** Delivers to the receivers that have been quick. Gives, for each event, the names of those that have yet to get it. */
  parleyReceivers: (events: ParleyEvent[]) => Promise<string[][]>;
  parleyDeliverEvent: (event: ParleyEvent, receiver: string) => Promise<void>;
  parleySweepOnce: (broadcast: Broadcast, run: BroadcastRun) => Promise<void>;
}

/** A pass stops well within its activity's timeout, and the next attempt takes up what is left. */
const LONGEST_PASS_MS = 4 * 60_000;

export function sharedService(context: ServiceContext): Service {
  const { config, taskQueue } = context;
  const receivers = new Receivers(config, connectorReceivers(context));

  const activities: SharedActivities = {
    parleyRecord: async (update) => update,
    parleyHasReceivers: async () => hasReceivers(config),
    parleyReceivers: (events) => receivers.deliverToQuick(events, Context.current().info.isLocal),
    parleyDeliverEvent: (event, receiver) => receivers.deliver(event, receiver),
    async parleySweepOnce(broadcast, run) {
      const { client, cancellationSignal } = Context.current();
      const stopAt = Date.now() + LONGEST_PASS_MS;
      const { visibility } = contextOf(context.parley());
      const { found } = await findAddressees(visibility, taskQueue, broadcast, run);
      const waitS = () => (Date.now() < stopAt && !cancellationSignal.aborted ? VERDICT_WAIT_S : undefined);
      const deliveries = await deliverAll(client, run, found, waitS);
      const left = deliveries.filter((delivery) => delivery === 'unsent').length;
      if (left > 0) throw new Error(`${left} commands have yet to be sent.`);
    },
  };
  const marker = hasReceivers(config) && { [RECEIVERS_MARKER]: async () => true };
  return { activities: { ...activities, ...marker }, ...journalService() };
}
