import { getClient } from '@temporalio/activity';
import { IF_MISSING, rpc } from '../../client/shared/rpc';
import { findSwept, type SweepRun } from '../../client/shared/sweep';
import { Visibility } from '../../client/shared/visibility';
import { hasReceivers } from '../../config';
import type { Stamp } from '../../domain/shared/commands';
import type { ParleyEvent } from '../../domain/shared/events';
import type { Update } from '../../domain/shared/record';
import type { Sweep } from '../../domain/shared/sweep';
import { timestamp } from '../../domain/shared/time';
import { Receivers } from './events';
import type { Service, ServiceContext } from './service';

export interface SharedActivities {
  /** Gives its argument back, which puts it in the history as this activity's result. */
  parleyRecord: (update: Update) => Promise<Update>;
  parleyHasReceivers: () => Promise<boolean>;
  /** For each event type, the names of those who want it. */
  parleyReceivers: (types: string[]) => Promise<string[][]>;
  parleyDeliverEvent: (event: ParleyEvent, receiver: string) => Promise<void>;
  parleySweepOnce: (sweep: Sweep, run: SweepRun) => Promise<void>;
}

export function sharedService({ config, taskQueue }: ServiceContext): Service {
  const receivers = new Receivers(config);
  let visibility: Visibility | undefined;

  const activities: SharedActivities = {
    parleyRecord: async (update) => update,
    parleyHasReceivers: async () => hasReceivers(config),
    parleyReceivers: async (types) => types.map((type) => receivers.namesFor(type)),
    parleyDeliverEvent: (event, receiver) => receivers.deliver(event, receiver),
    async parleySweepOnce(sweep, run) {
      const temporal = getClient();
      visibility ??= new Visibility(temporal, config.listCallsPerS);
      const stamp: Stamp = { id: run.id, at: timestamp(run.at) };
      for (const { row, target } of (await findSwept({ visibility, taskQueue }, sweep, run)).found) {
        const handle = temporal.workflow.getHandle(row.workflowId, row.runId);
        await rpc(temporal, () => handle.signal(target.signal, target.body, stamp), IF_MISSING);
      }
    },
  };
  return { activities };
}
