import { hostname } from 'node:os';
import { join } from 'node:path';
import { SimplePlugin } from '@temporalio/plugin';
import type { BundleOptions, ReplayWorkerOptions, Worker, WorkerOptions } from '@temporalio/worker';
import { createServices } from './activities';
import { copyingBundle, prebuiltCode } from './activities/worker/bundle';
import { checkNamespace, checkWorkflows } from './activities/worker/readiness';
import type { RunningWorker, Service } from './activities/worker/service';
import { WorkerGroup } from './activities/worker/worker-group';
import { ParleyClient } from './client';
import { governedMark } from './client/at-once';
import { checkDatabase } from './client/read-side';
import { checkConfig, ConfigError, DEFAULT_TASK_QUEUE, type ParleyConfig } from './config';
import { checkConverter, mergeConverters } from './config/converter';
import { whyNoLedger } from './config/limits';
import type { Log } from './domain/shared/log';
import { VERSIONED_MARKER } from './domain/shared/record';
import * as workflows from './workflows';

/** What differs between workers that share a configuration. */
export interface ParleyPluginOptions {
  /** The channels whose single connection this process holds. Default: none. */
  ownChannels?: readonly string[];
}

/** What the plugin made for one worker. */
interface Prepared {
  services: Service[];
  activities: object;
  /** The bundle made from a `workflowsPath`, until it has been checked. */
  code?: string;
  parley?: ParleyClient;
}

/** A worker with no workflows of its own runs Parley's. */
function withWorkflows<Options extends ReplayWorkerOptions>(options: Options): Options {
  if (options.workflowsPath ?? options.workflowBundle) return options;
  return { ...options, workflowsPath: join(__dirname, 'workflows') };
}

/**
 * Adds Parley's activities to a Temporal worker, whose workflows must re-export `temporal-parley/workflows`.
 *
 * @example
 * const worker = await Worker.create({ connection, taskQueue: 'parley', workflowsPath, plugins: [new ParleyPlugin(config)] });
 * await worker.run();
 */
export class ParleyPlugin extends SimplePlugin {
  private readonly config: ParleyConfig;
  private readonly ownChannels: readonly string[];
  /** By task queue. A process has at most one worker for each. */
  private readonly prepared = new Map<string, Prepared>();

  constructor(config: ParleyConfig = {}, { ownChannels = [] }: ParleyPluginOptions = {}) {
    const { dataConverter } = checkConfig(config);
    super({
      name: 'temporal-parley',
      dataConverter: dataConverter && ((host) => mergeConverters(host, dataConverter)),
    });
    this.config = config;
    this.ownChannels = ownChannels;
  }

  override configureWorker(given: WorkerOptions): WorkerOptions {
    const options = super.configureWorker(withWorkflows(given));
    checkConverter(options.dataConverter);
    const lack = whyNoLedger(this.config);
    if (lack) throw new ConfigError(lack);
    const { taskQueue } = options;
    const parley = (): ParleyClient => {
      if (!prepared.parley)
        throw new Error("Parley's activities run only in a worker that has a connection to Temporal.");
      return prepared.parley;
    };
    const services = createServices({ config: this.config, taskQueue, ownChannels: this.ownChannels, parley });
    const activities = Object.fromEntries(services.flatMap((service) => Object.entries(service.activities)));
    const prepared: Prepared = { services, activities };
    this.prepared.set(taskQueue, prepared);
    // With no cache, SDK 1.28 lets workflow tasks time out when several of them run a local activity at once.
    const uncached = options.maxCachedWorkflows === 0 && !options.tuner;
    const versioned = options.workerDeploymentOptions?.useWorkerVersioning;
    return {
      ...(uncached && { maxConcurrentWorkflowTaskExecutions: 1 }),
      ...options,
      identity: options.identity ?? `${process.pid}@${hostname()}${governedMark(this.config)}`,
      activities: { ...options.activities, ...activities, ...(versioned && { [VERSIONED_MARKER]: async () => true }) },
      sinks: services.reduce((all, { sinks }) => ({ ...all, ...sinks }), options.sinks),
      ...(!options.workflowBundle && {
        bundlerOptions: copyingBundle(options.bundlerOptions, (code) => (prepared.code = code)),
      }),
    };
  }

  override configureReplayWorker(options: ReplayWorkerOptions): ReplayWorkerOptions {
    return super.configureReplayWorker(withWorkflows(options));
  }

  /** Converters, unlike codecs, run inside the bundle. */
  override configureBundler(options: BundleOptions): BundleOptions {
    const { payloadConverterPath, failureConverterPath } = this.config.dataConverter ?? {};
    return {
      ...super.configureBundler(options),
      payloadConverterPath: options.payloadConverterPath ?? payloadConverterPath,
      failureConverterPath: options.failureConverterPath ?? failureConverterPath,
    };
  }

  /** The worker starts before the checks, so that `shutdown()` works from the first moment. A failed check stops it. */
  override async runWorker(worker: Worker, next: (worker: Worker) => Promise<void>): Promise<void> {
    const { taskQueue } = worker.options;
    const prepared = this.prepared.get(taskQueue);
    const temporal = worker.client;
    if (!prepared || !temporal) return next(worker);

    const logger = import('@temporalio/worker').then(({ Runtime }) => Runtime.instance().logger);
    const log: Log = {
      warn: (message, fields) => void logger.then((loaded) => void loaded.warn(message, { ...fields })),
    };
    // The worker's client already has the whole data converter, with whatever other plugins added.
    const settings = { ...this.config, taskQueue, dataConverter: undefined };
    const parley = (prepared.parley = new ParleyClient({ ...settings, client: temporal, log }));
    const workers = new WorkerGroup(worker, next(worker), prepared.activities);
    try {
      const code = prebuiltCode(worker.options) ?? prepared.code;
      delete prepared.code;
      if (code !== undefined) checkWorkflows(code, Object.keys(workflows));
      await this.start(prepared.services, taskQueue, {
        temporal,
        parley,
        log: await logger,
        serve: (side, until) => workers.add(side, until),
        fail: (error) => workers.fail(error),
      });
    } catch (error) {
      workers.fail(error);
    }
    try {
      await workers.finished();
    } finally {
      for (const service of prepared.services) await service.stop?.();
      await parley.close();
    }
  }

  private async start(services: Service[], taskQueue: string, running: RunningWorker): Promise<void> {
    const expected = this.config.taskQueue ?? DEFAULT_TASK_QUEUE;
    if (expected !== taskQueue) {
      running.log.warn(
        `Parley's configuration names task queue "${expected}", but this worker serves "${taskQueue}", so it will ` +
          `not see what the API starts. Set \`taskQueue: '${taskQueue}'\` in the configuration.`,
      );
    }
    await checkNamespace(running.temporal, running.log);
    await checkDatabase(this.config, running.temporal.options.namespace);
    for (const service of services) await service.start?.(running);
  }
}
