import { setTimeout as sleep } from 'node:timers/promises';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import type { Connection } from '@temporalio/client';
import {
  DefaultLogger,
  NativeConnection,
  Runtime,
  type Worker,
  type WorkerOptions,
  type WorkflowBundleOption,
} from '@temporalio/worker';
import type { Logger } from 'pino';
import { isLoopback } from '../../config/shared';
import { checkDatabase } from '../../client/read-side';
import { DEFAULT_TASK_QUEUE, type ParleyConfig } from '../../config';
import { ParleyPlugin } from '../../plugin';
import type { Service } from '../lifecycle';
import { connect, type TemporalTarget } from '../temporal/target';
import { UntimedWorker } from './sandbox';

/** The least time for which a stopping worker lets activities finish. It equals an action's default `timeoutS`. */
const SHORTEST_DRAIN_S = 30;
/** Time for an activity to report after it has been told to stop. */
const REPORT_S = 5;
/**
 * How long a workflow task waits for the worker that has the workflow cached, before it goes to any worker. That worker
 * may have been killed, and the SDK's default of 10 s would then turn every command into a 202.
 */
const STICKY_MS = 2_000;
/** Sizes the workflow cache at a quarter of the SDK's default, since a workflow that waits for days gains little. */
const CACHE = { reservedMiB: 200, eachMiB: 7, atLeast: 10 };
/**
 * V8 lets a heap grow to four times what is live before it collects. With a full cache, most of a worker's memory would
 * be workflows that it has evicted.
 */
const HEAP_GROWTH = '--heap-growing-percent=50';
const POLL_MS = 10;
/** Shorter than a probe's own timeout, so that the probe gets an answer. */
const READY_TIMEOUT_MS = 2_000;
const PROMETHEUS_NAMING = { countersTotalSuffix: true, unitSuffix: true, useSecondsForDurations: true };

export interface WorkerSetup {
  config: ParleyConfig;
  target: TemporalTarget;
  bundle: WorkflowBundleOption;
  /** The channels whose one connection this process holds. */
  ownChannels: string[];
  logger: Logger;
  /** Where the SDK serves this process's metrics. Default: none are kept. */
  metricsAddress?: string;
}

export interface WorkerService extends Service {
  /** Rejects, with the reason, while the worker cannot take work. */
  checkReady(): Promise<void>;
}

/** Resolves once the worker is polling. */
export async function startWorker(setup: WorkerSetup): Promise<WorkerService> {
  const { config, target, bundle, ownChannels } = setup;
  const plugin = new ParleyPlugin(config, { ownChannels });
  // The plugin checks this too, but only once the worker has begun to take work.
  await checkDatabase(config, target.namespace);
  setFlagsFromString(HEAP_GROWTH);
  installRuntime(setup);
  const drainS = Math.max(SHORTEST_DRAIN_S, ...(config.actions ?? []).map((action) => action.timeoutS ?? 0));
  const worker = await createWorker(setup.logger, {
    connection: await connectWorker(target),
    namespace: target.namespace,
    taskQueue: config.taskQueue ?? DEFAULT_TASK_QUEUE,
    workflowBundle: bundle,
    shutdownGraceTime: drainS * 1000,
    shutdownForceTime: (drainS + REPORT_S) * 1000,
    stickyQueueScheduleToStartTimeout: STICKY_MS,
    maxCachedWorkflows: cacheSize(),
    // The bundle already holds the workflow interceptors.
    interceptors: { ...config.interceptors, workflowModules: undefined },
    plugins: [...(config.plugins ?? []), plugin],
  });
  const running = worker.run();
  while (worker.getState() === 'INITIALIZED') await Promise.race([running, sleep(POLL_MS)]);
  // It connects only if it is used.
  const probeConnection = connect(target);
  return {
    failure: running.then(() => new Promise<never>(() => {})),
    stop: () => {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return running;
    },
    checkReady: () => checkReady(worker, probeConnection, target.namespace),
  };
}

/** On loopback, compressing each call costs both ends CPU time and saves nothing. */
function connectWorker({ connection }: TemporalTarget): Promise<NativeConnection> {
  const codec = isLoopback(connection.address.replace(/:\d+$/, '')) ? 'none' : 'gzip';
  return NativeConnection.connect({ ...connection, grpcCompression: { codec } });
}

/**
 * The SDK records a stack trace for every promise in a workflow, which takes a third of the sandbox's time. V8 fixes a
 * context's trace limit as it makes the context, so this turns traces off in the sandbox alone, except for debugging.
 */
async function createWorker(logger: Logger, options: WorkerOptions): Promise<Worker> {
  if (!logger.isLevelEnabled('debug')) setFlagsFromString('--stack-trace-limit=0');
  return UntimedWorker.create(options).finally(() =>
    setFlagsFromString(`--stack-trace-limit=${Error.stackTraceLimit}`),
  );
}

async function checkReady(worker: Worker, connection: Connection, namespace: string): Promise<void> {
  if (worker.getState() !== 'RUNNING') throw new Error('The worker is stopping.');
  await connection
    .withDeadline(Date.now() + READY_TIMEOUT_MS, () => connection.workflowService.describeNamespace({ namespace }))
    .catch((cause: unknown) => Promise.reject(new Error('Temporal does not answer.', { cause })));
}

function cacheSize(): number {
  const heapMiB = getHeapStatistics().heap_size_limit / 2 ** 20;
  return Math.max(Math.floor((heapMiB - CACHE.reservedMiB) / CACHE.eachMiB), CACHE.atLeast);
}

const PINO_LEVEL = { TRACE: 'trace', DEBUG: 'debug', INFO: 'info', WARN: 'warn', ERROR: 'error' } as const;

/** Sends the logs of the SDK, of its native core, and of workflows and activities, to one logger. */
function installRuntime({ logger, metricsAddress }: WorkerSetup): void {
  const lowest = (['TRACE', 'DEBUG', 'INFO', 'WARN'] as const).find((level) =>
    logger.isLevelEnabled(PINO_LEVEL[level]),
  );
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger(lowest ?? 'ERROR', ({ level, message, meta: { taskToken: _, ...fields } = {} }) => {
      // The plugin's side workers serve only activities, which the SDK warns of.
      const isChatter =
        fields.sdkComponent === 'worker' && (level === 'INFO' || message.startsWith('No workflows registered'));
      logger[isChatter ? 'debug' : PINO_LEVEL[level]](fields, '%s', message);
    }),
    telemetryOptions: {
      logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} },
      metrics: metricsAddress ? { prometheus: { bindAddress: metricsAddress, ...PROMETHEUS_NAMING } } : undefined,
    },
  });
}
