import { proxyLocalActivities, type ActivityInterfaceFor } from '@temporalio/workflow';

/** Quick activities with no effects, run inside the workflow task and retried until they answer. */
export function local<A>(summary: string): ActivityInterfaceFor<A> {
  return proxyLocalActivities<A>({ startToCloseTimeout: '30s', retry: { maximumInterval: '10s' }, summary });
}
