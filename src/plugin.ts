import { SimplePlugin } from '@temporalio/plugin';
import type { Worker, WorkerOptions } from '@temporalio/worker';
import { createServices } from './activities';
import { Crew } from './activities/shared/crew';
import { checkNamespace } from './activities/shared/readiness';
import type { RunningWorker, Service } from './activities/shared/service';
import { ParleyClient } from './client';
import { checkConfig, DEFAULT_TASK_QUEUE, type ParleyConfig } from './config';

export interface ParleyPluginOptions {
  /** The channels whose single connection this process holds. Default: none. */
  ownChannels?: readonly string[];
}

/** What the plugin made for one worker. */
interface Prepared {
  services: Service[];
  activities: object;
}

/** Adds Parley's activities to a Temporal worker, whose workflows must re-export `temporal-parley/workflows`. */
export class ParleyPlugin extends SimplePlugin {
  private readonly config: ParleyConfig;
  private readonly ownChannels: readonly string[];
  /** By task queue, of which a process has one worker each. */
  private readonly prepared = new Map<string, Prepared>();

  constructor(config: ParleyConfig = {}, { ownChannels = [] }: ParleyPluginOptions = {}) {
    super({ name: 'temporal-parley', dataConverter: checkConfig(config).dataConverter });
    this.config = config;
    this.ownChannels = ownChannels;
  }

  override configureWorker(options: WorkerOptions): WorkerOptions {
    const { taskQueue } = options;
    const services = createServices({ config: this.config, taskQueue, ownChannels: this.ownChannels });
    const activities = Object.fromEntries(services.flatMap((service) => Object.entries(service.activities)));
    this.prepared.set(taskQueue, { services, activities });
    return { ...super.configureWorker(options), activities: { ...options.activities, ...activities } };
  }

  /** The worker starts at once, so that it can be shut down at once. A failed check then stops it. */
  override async runWorker(worker: Worker, next: (worker: Worker) => Promise<void>): Promise<void> {
    const { taskQueue } = worker.options;
    const prepared = this.prepared.get(taskQueue);
    const temporal = worker.client;
    if (!prepared || !temporal) return next(worker);

    const crew = new Crew(worker, next(worker), prepared.activities);
    const parley = new ParleyClient({ ...this.config, taskQueue, client: temporal, emitsEvents: false });
    const { Runtime } = await import('@temporalio/worker');
    const log = Runtime.instance().logger;
    const running: RunningWorker = {
      temporal,
      parley,
      log,
      serve: (side, until) => crew.add(side, until),
      fail: (error) => crew.fail(error),
    };
    const expected = this.config.taskQueue ?? DEFAULT_TASK_QUEUE;
    if (expected !== taskQueue) {
      log.warn(`Parley's configuration names task queue "${expected}", but this worker serves "${taskQueue}".`);
    }
    try {
      await checkNamespace(temporal, log);
      for (const service of prepared.services) await service.start?.(running);
    } catch (error) {
      crew.fail(error);
    }
    try {
      await crew.finished();
    } finally {
      for (const service of prepared.services) await service.stop?.();
      await parley.close();
    }
  }
}
