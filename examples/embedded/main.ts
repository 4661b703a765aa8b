import { Client, Connection } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { createApp } from './app';
import config from './parley.config';
import { createWorker } from './worker';

/** Runs the worker and the app until SIGINT or SIGTERM. In production they would be two processes. */
async function main(): Promise<void> {
  const address = process.env.TEMPORAL_ADDRESS;
  const { taskQueue = 'shop' } = config;
  const worker = await createWorker(await NativeConnection.connect({ address }), taskQueue);
  const app = await createApp(new Client({ connection: await Connection.connect({ address }) }), taskQueue);
  const url = await app.listen({ port: Number(process.env.PORT ?? 3000), host: '127.0.0.1' });
  console.log(`The shop is at ${url}`);
  await worker.run().finally(() => app.close());
}

main().catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
