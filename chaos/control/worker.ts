import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { activityInfo } from '@temporalio/activity';
import { bundleWorkflowCode, NativeConnection, Worker } from '@temporalio/worker';
import type { RefundCall } from '../host/refunds';
import { hostUrl, readSettings } from '../settings';

/* The control's worker: Temporal without Parley, calling the same host. */

const settings = readSettings();

async function refund(orderId: string): Promise<void> {
  const call: RefundCall = {
    code: 'control',
    arguments: { order_id: orderId },
    idempotency_key: orderId,
    attempt: activityInfo().attempt,
    confirmed_by: null,
    deadline: null,
  };
  const body = JSON.stringify({ hook: 'execute', ...call });
  const response = await fetch(hostUrl(settings, 'refund'), { method: 'POST', body });
  const said = await response.text();
  if (!response.ok) throw new Error(said);
}

async function serve(): Promise<void> {
  const codePath = join(settings.folder, 'control.js');
  if (!existsSync(codePath)) {
    writeFileSync(codePath, (await bundleWorkflowCode({ workflowsPath: join(__dirname, 'workflows.ts') })).code);
  }
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address: settings.temporal }),
    taskQueue: 'control',
    workflowBundle: { codePath },
    activities: { refund },
  });
  console.log('The control is ready');
  await worker.run();
}

void serve();
