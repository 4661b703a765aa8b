import { setTimeout as pause } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { checkControl } from '../checks/control';
import { TIMEOUT_S } from '../schedule';
import type { Workload, World } from './workload';

const RETRY_MS = 1000;

/** The same refund at the same host, as a plain workflow. Each is started once, so a duplicate is a retry's. */
export function control({ seed, temporal, stop }: World): Workload {
  const orders: string[] = [];

  async function refund(workflowId: string): Promise<void> {
    const options = { workflowId, taskQueue: 'control', args: [workflowId, TIMEOUT_S] };
    await temporal.workflow
      .start('plainRefund', { ...options, workflowIdReusePolicy: 'REJECT_DUPLICATE' })
      .catch((error: unknown) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      });
    await temporal.workflow.getHandle(workflowId).result();
  }

  return {
    async play(index) {
      const order = `control-${index}`;
      orders.push(order);
      const done = () =>
        refund(order).then(
          () => true,
          () => false,
        );
      while (!(await done())) await pause(RETRY_MS, undefined, { signal: stop });
    },

    judge: async ({ ledger }) => checkControl(seed, orders, ledger),
  };
}
