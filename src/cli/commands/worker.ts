import { DEFAULT_TASK_QUEUE } from '../../config';
import { lookUp } from '../../domain/shared/json';
import { type ConfigOptions, loadConfig } from '../config';
import { CliError } from '../errors';
import { serve, stopSignal } from '../lifecycle';
import { readyLogger, structuredLogger } from '../logger';
import { checkPorts, freePort, LOOPBACK } from '../ports';
import { startHealthServer } from '../services/health';
import { logStrayErrors } from '../stray-errors';
import { preflight } from '../temporal/preflight';
import { targetFromEnvironment } from '../temporal/target';

export interface WorkerOptions extends ConfigOptions {
  channel?: string[];
  healthPort?: number;
  healthHost: string;
}

export async function worker(options: WorkerOptions): Promise<void> {
  const logger = structuredLogger();
  logStrayErrors(logger);
  const { config, file } = await loadConfig(options);
  const ownChannels = [...new Set(options.channel)];
  const unknown = ownChannels.find((name) => !lookUp(config.channels, name));
  if (unknown) throw new CliError(`The configuration has no channel "${unknown}". Check --channel and --config.`);
  const health = await planHealthServer(options);
  const target = targetFromEnvironment();
  const unreachable = await preflight(target);
  if (unreachable) throw new CliError(unreachable);
  // These are slow to load, so every mistake above is reported first.
  const { workflowBundle } = await import('../bundle.js');
  const { startWorker } = await import('../services/worker.js');
  const bundle = await workflowBundle(config);

  const signalled = stopSignal();
  const metricsAddress = health?.metricsAddress;
  const service = await startWorker({ config, target, bundle, ownChannels, logger, metricsAddress });
  const healthUrl = health && (await startHealthServer({ ...health, checkReady: () => service.checkReady() }));
  const { namespace, connection } = target;
  const taskQueue = config.taskQueue ?? DEFAULT_TASK_QUEUE;
  const where = { address: connection.address, namespace, taskQueue, channels: ownChannels, config: file ?? null };
  readyLogger(logger).info({ ...where, health: healthUrl }, 'Parley worker is ready');
  const draining = signalled.then(() => logger.info('Draining. A second signal stops at once'));
  await serve([service], draining);
}

/** Refuses a busy port before the worker has taken any work. */
async function planHealthServer({ healthHost: host, healthPort: port }: WorkerOptions) {
  if (port === undefined) return undefined;
  const listenOn = { host, port, flag: '--health-port' };
  await checkPorts({ listenOn });
  return { listenOn, metricsAddress: `${LOOPBACK}:${await freePort()}` };
}
