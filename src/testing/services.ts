import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { IllegalStateError } from '@temporalio/common';
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import { createServer } from '../api/server';
import { workflowBundle } from '../cli/bundle';
import { readableLogger } from '../cli/logger';
import { freePort, LOOPBACK } from '../cli/ports';
import { UntimedWorker } from '../cli/services/sandbox';
import { locateTemporalCli } from '../cli/temporal/locate';
import { startDevServer } from '../cli/temporal/server';
import { checkConfig, DEFAULT_TASK_QUEUE, type ParleyConfig } from '../config';
import { ParleyPlugin } from '../plugin';

/** A hook that a test has left hanging must not hold up `stop`. */
const FORCE_STOP_MS = 5000;

type CleanUp = () => unknown;

/** Only warnings and errors are printed, and signals are left to the test runner. */
function quietenTemporal(): void {
  const printer = new DefaultLogger('WARN');
  const logger = new DefaultLogger('WARN', ({ level, message, meta }) => {
    // The plugin's side workers serve only activities, which the SDK warns of.
    if (!message.startsWith('No workflows registered')) printer.log(level, message, meta);
  });
  try {
    Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
    });
  } catch (error) {
    // Another Parley, or the test's own worker, has set the runtime up already.
    if (!(error instanceof IllegalStateError)) throw error;
  }
}

async function startWorker(config: ParleyConfig, address: string, onStop: (cleanUp: CleanUp) => void): Promise<void> {
  quietenTemporal();
  const connection = await NativeConnection.connect({ address });
  // A worker that was stopped by force still holds its connection.
  onStop(() => connection.close().catch(() => undefined));
  const worker = await UntimedWorker.create({
    connection,
    taskQueue: config.taskQueue ?? DEFAULT_TASK_QUEUE,
    workflowBundle: await workflowBundle(config),
    shutdownForceTime: FORCE_STOP_MS,
    interceptors: { ...config.interceptors, workflowModules: undefined },
    plugins: [...(config.plugins ?? []), new ParleyPlugin(config)],
  });
  const running = worker.run().catch((error: unknown) => console.error("Parley's worker has stopped.", error));
  onStop(() => {
    if (worker.getState() === 'RUNNING') worker.shutdown();
    return running;
  });
}

async function startApi(config: ParleyConfig, address: string, onStop: (cleanUp: CleanUp) => void): Promise<string> {
  const connection = await Connection.connect({ address });
  onStop(() => connection.close());
  const client = new Client({
    connection,
    plugins: [...(config.plugins ?? [])],
    interceptors: config.interceptors?.client,
  });
  const server = createServer({ ...config, client, logger: readableLogger() });
  onStop(() => server.close());
  return server.listen({ host: LOOPBACK, port: 0 });
}

/** Starts a Temporal server, a worker and the API. If one of them fails, the others are stopped. */
export async function startServices(given: ParleyConfig): Promise<{ url: string; stop: () => Promise<void> }> {
  checkConfig(given);
  const cleanUps: CleanUp[] = [];
  const onStop = (cleanUp: CleanUp): void => void cleanUps.unshift(cleanUp);
  const runCleanUps = async (): Promise<void> => {
    const errors: unknown[] = [];
    for (const cleanUp of cleanUps) await Promise.resolve(cleanUp()).catch((error: unknown) => errors.push(error));
    if (errors.length > 0) throw errors[0];
  };
  let stopping: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopping ??= runCleanUps());

  try {
    const folder = await mkdtemp(join(tmpdir(), 'parley-test-'));
    onStop(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
    // PARLEY_DATABASE_URL is passed over, since it may name real data.
    const config = { ...given, database: given.database ?? `file:${join(folder, 'parley.db')}` };
    const cli = await locateTemporalCli((line) => console.error(line));
    const temporal = await startDevServer({ cli, port: await freePort() });
    onStop(() => temporal.stop());
    await startWorker(config, temporal.address, onStop);
    return { url: await startApi(config, temporal.address, onStop), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
