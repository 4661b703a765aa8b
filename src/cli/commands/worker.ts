import { DEFAULT_TASK_QUEUE } from '../../config';
import { lookUp } from '../../domain/shared/json';
import { workflowBundle } from '../bundle';
import { type ConfigOptions, loadConfig } from '../config';
import { CliError } from '../errors';
import { serve, stopSignal } from '../lifecycle';
import { announcer, structuredLogger } from '../logger';
import { startWorker } from '../services/worker';
import { preflight } from '../temporal/preflight';
import { targetFromEnvironment } from '../temporal/target';

export interface WorkerOptions extends ConfigOptions {
  channel?: string[];
}

export async function worker(options: WorkerOptions): Promise<void> {
  const logger = structuredLogger();
  const { config, file } = await loadConfig(options);
  const ownChannels = [...new Set(options.channel)];
  const unknown = ownChannels.find((name) => !lookUp(config.channels, name));
  if (unknown) throw new CliError(`The configuration has no channel "${unknown}". Check --channel and --config.`);
  const target = targetFromEnvironment();
  const unreachable = await preflight(target);
  if (unreachable) throw new CliError(unreachable);
  const bundle = await workflowBundle(config.dataConverter);

  const signalled = stopSignal();
  const service = await startWorker({ config, target, bundle, ownChannels, logger });
  const { namespace, connection } = target;
  const taskQueue = config.taskQueue ?? DEFAULT_TASK_QUEUE;
  const where = { address: connection.address, namespace, taskQueue, channels: ownChannels, config: file ?? null };
  announcer(logger).info(where, 'Parley worker is ready');
  const draining = signalled.then(() => logger.info('Draining. A second signal stops at once'));
  await serve([service], draining);
}
