import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  patched,
  proxyActivities,
  setCurrentDetails,
} from '@temporalio/workflow';
import type { SharedActivities } from '../activities/shell';
import type { ParleyEvent } from '../domain/shared/events';
import { local } from './shell/local';

function deliver(event: ParleyEvent, receiver: string): Promise<void> {
  return proxyActivities<SharedActivities>({
    summary: `Send ${event.type} to ${receiver}`,
    startToCloseTimeout: '20s',
    // Long enough for a receiver to be repaired over a weekend.
    scheduleToCloseTimeout: '3 days',
    // For a lost worker. After any other failure, the activity says when to try again.
    retry: { maximumInterval: '1 minute' },
  }).parleyDeliverEvent(event, receiver);
}

/**
 * Delivers events to each receiver separately, so that one that is down holds up no other. `remaining` names the receivers
 * of each event, if the parent workflow has already served the others.
 */
export async function parleyEvent(events: ParleyEvent[], remaining?: string[][]): Promise<void> {
  setCurrentDetails('Waiting for the receivers to take these events. Pending activities show who has not, and why.');
  const receivers = remaining ?? (await local<SharedActivities>('Deliver to quick receivers').parleyReceivers(events));
  const deliveries = events.flatMap((event, index) => (receivers[index] ?? []).map((name) => deliver(event, name)));
  const failed = (await Promise.allSettled(deliveries)).filter(({ status }) => status === 'rejected').length;
  if (CancellationScope.current().consideredCancelled && patched('parley-event-0.2')) {
    throw new CancelledFailure('Cancelled by an operator');
  }
  if (failed > 0) throw ApplicationFailure.nonRetryable(`${failed} deliveries were given up`, 'undelivered');
}
