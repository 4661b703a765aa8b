import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { workflowBundle } from '../src/cli/bundle';

/* A worker for the bare workflows or, to weigh them, for Parley's. Each line on stdin asks for its heap. */

async function main([kind, taskQueue = '', weigh]: string[]): Promise<void> {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const worker = await Worker.create({
    connection: await NativeConnection.connect({
      address: process.env.TEMPORAL_ADDRESS,
      grpcCompression: { codec: 'none' },
    }),
    taskQueue,
    ...(kind === 'bare'
      ? { workflowsPath: join(__dirname, 'bare/workflows.ts') }
      : { workflowBundle: await workflowBundle() }),
    activities: {
      preview: async () => 'Refund?',
      execute: async () => 'Refunded',
    },
    sinks: { parleyJournal: { notify: { fn() {} } } },
    // In debug mode the workflows share this thread's heap, which can be collected and read exactly.
    ...(weigh && { debugMode: true, maxCachedWorkflows: 10_000 }),
  });
  createInterface(process.stdin).on('line', () => {
    globalThis.gc?.();
    console.log(`cached ${worker.getStatus().numCachedWorkflows} heap ${process.memoryUsage().heapUsed}`);
  });
  console.log('The worker is ready');
  await worker.run();
}

void main(process.argv.slice(2));
