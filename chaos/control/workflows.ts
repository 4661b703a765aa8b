import { proxyActivities } from '@temporalio/workflow';

/** A refund as one plain activity, with the one option that Temporal requires and its default retries. */
export async function plainRefund(orderId: string, timeoutS: number): Promise<void> {
  const { refund } = proxyActivities<{ refund(orderId: string): Promise<void> }>({
    startToCloseTimeout: timeoutS * 1000,
  });
  await refund(orderId);
}
