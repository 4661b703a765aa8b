import { createInterface } from 'node:readline';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import type * as Parley from '../../src';

/* A worker with Parley's plugin, whose heap can be weighed. Each line on stdin asks for its figures. */

async function main([taskQueue = '']: string[]): Promise<void> {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const [{ ParleyPlugin }, { default: config }] = (await Promise.all(
    ['../../dist/index.js', './turns.config.mjs'].map((path) => import(path)),
  )) as [typeof Parley, { default: Parley.ParleyConfig }];
  let activities = 0;
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS }),
    taskQueue,
    plugins: [new ParleyPlugin({ ...config, taskQueue })],
    // In debug mode the workflows share this thread's heap, which can be collected and read exactly.
    debugMode: true,
    maxCachedWorkflows: 10_000,
    // The worker of the children's queue takes these too, so that its activities are counted as well.
    interceptors: {
      activity: [
        () => ({
          inbound: {
            execute(input, next) {
              activities++;
              return next(input).finally(() => activities--);
            },
          },
        }),
      ],
    },
  });
  createInterface(process.stdin).on('line', () => {
    globalThis.gc?.();
    console.log(
      `cached ${worker.getStatus().numCachedWorkflows} activities ${activities} heap ${process.memoryUsage().heapUsed}`,
    );
  });
  // It must not outlive the benchmark, which holds its stdin.
  process.stdin.on('end', () => process.exit(1));
  console.log('The worker is ready');
  await worker.run();
}

void main(process.argv.slice(2));
