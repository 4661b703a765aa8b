import { execFile } from 'node:child_process';
import { setTimeout as pause } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import { globalHandlers } from '@temporalio/worker/lib/workflow/vm-shared';
import { createServer } from '../../src/api/server';
import { UntimedWorker } from '../../src/cli/services/sandbox';
import { ParleyClient } from '../../src/client';
import { ParleyPlugin } from '../../src/plugin';
import { restClient } from './rest';
import { unique } from './unique';

/** What the workers of this test file have logged. Set PARLEY_TEST_LOG to see it. */
export const workerLog = [];

// The SDK would hook every promise of this process, to keep stack traces of workflows that no test reads.
globalHandlers.installed = true;

// In a hook, because a file whose tests are all skipped runs no `afterAll`, and the next file shares its runtime.
beforeAll(() => {
  Runtime.install({
    logger: new DefaultLogger('INFO', (entry) => {
      workerLog.push(entry);
      if (process.env.PARLEY_TEST_LOG) process.stderr.write(`${entry.message} ${JSON.stringify(entry.meta)}\n`);
    }),
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
    shutdownSignals: [],
  });
});

// Without a worker to end it, the runtime would keep Jest from exiting.
afterAll(() => Runtime.instance().shutdown());

export { unique };

/** Tries `check` until it returns without throwing, and gives its result. */
export async function eventually(check, timeoutMs = 30_000) {
  const giveUpAt = Date.now() + timeoutMs;
  for (let wait = 20; ; wait = Math.min(wait * 1.5, 250)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > giveUpAt) throw error;
    }
    await pause(wait);
  }
}

/** The `meta` of the first log entry that has these fields. The SDK passes its logs on in batches. */
export const loggedWith = (fields) =>
  eventually(() => {
    const entry = workerLog.find(({ meta }) => Object.entries(fields).every(([name, value]) => meta?.[name] === value));
    expect(entry).toBeDefined();
    return entry.meta;
  });

/** Waits until the clock is past an RFC 3339 time. */
export const past = (time) => eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(time)), 60_000);

export const DEADLINES_S = [3, 8, 20];

/**
 * For a test that must act before a real deadline, and then waits for it to pass. `arrange` sets a deadline of the
 * given seconds and acts. When the machine was too slow to do so in time, it runs again with a longer one.
 */
export async function inTime(arrange) {
  for (const seconds of DEADLINES_S.slice(0, -1)) {
    const deadline = Date.now() + seconds * 1000;
    try {
      const arranged = await arrange(seconds);
      if (Date.now() < deadline) return arranged;
    } catch (error) {
      if (Date.now() < deadline) throw error;
    }
  }
  return arrange(DEADLINES_S.at(-1));
}

/** Runs the real `temporal` command, and gives what it printed. */
export async function temporalCli(...args) {
  const env = { ...process.env, TEMPORAL_ADDRESS: process.env.PARLEY_TEST_TEMPORAL };
  return (await promisify(execFile)(process.env.TEMPORAL_CLI, args, { env, maxBuffer: 2 ** 26 })).stdout;
}

/** What an operator does to one workflow with the `temporal` command. */
export function operator(workflowId) {
  const run = (verb, ...args) => temporalCli('workflow', verb, '-w', workflowId, ...args);
  const inputs = (values) => values.flatMap((value) => ['--input', JSON.stringify(value)]);
  return {
    run,
    start: (type, taskQueue, body) => run('start', '--type', type, '--task-queue', taskQueue, ...inputs([body])),
    signal: (name, ...values) => run('signal', '--name', name, ...inputs(values)),
    state: async () => JSON.parse(await run('query', '--name', 'state', '-o', 'json')).queryResult[0],
    result: async () => JSON.parse(await run('result', '-o', 'json')).result,
    cancel: () => run('cancel'),
    terminate: () => run('terminate'),
    reset: (...to) => run('reset', '--reason', 'test', ...(to.length > 0 ? to : ['--type', 'FirstWorkflowTask'])),
  };
}

/**
 * Starts a worker and an API on a task queue of their own. Options: `worker` (false for none, or more options for
 * it, such as `{ maxCachedWorkflows: 0 }`), `plugin` (the plugin's options) and `address`.
 */
export async function startParley(
  settings = {},
  { worker = {}, plugin, address = process.env.PARLEY_TEST_TEMPORAL } = {},
) {
  const config = { taskQueue: unique('queue'), listCallsPerS: 25, ...settings };
  const connection = await Connection.connect({ address });
  const temporal = new Client({ connection, dataConverter: config.dataConverter });
  const parley = new ParleyClient({ ...config, client: temporal });
  const server = createServer({ ...config, client: temporal });
  const url = await server.listen({ port: 0, host: '127.0.0.1' });
  let running;

  async function startWorker(options = worker || {}) {
    const native = await NativeConnection.connect({ address });
    const instance = await UntimedWorker.create({
      connection: native,
      taskQueue: config.taskQueue,
      workflowBundle: { codePath: process.env.PARLEY_TEST_BUNDLE },
      plugins: [new ParleyPlugin(config, plugin)],
      stickyQueueScheduleToStartTimeout: '1s',
      // Runs workflows with no thread of their own, whose start costs more than most tests do. System tests have one.
      debugMode: true,
      ...options,
    });
    running = { instance, done: instance.run().finally(() => native.close()) };
  }

  /** Drains the worker: what it has begun, it finishes. */
  async function stopWorker() {
    const stopping = running;
    running = undefined;
    if (stopping?.instance.getState() === 'RUNNING') stopping.instance.shutdown();
    await stopping?.done;
  }

  async function close() {
    await Promise.all([server.close(), parley.close(), stopWorker()]);
    // A test may have left work behind that made more calls while the worker drained.
    await parley.close();
    await connection.close();
  }

  if (worker) await startWorker();
  return {
    config,
    taskQueue: config.taskQueue,
    url,
    api: restClient(url),
    parley,
    temporal,
    startWorker,
    stopWorker,
    close,
  };
}

/** Lends a Parley to one test. */
export async function withParley(settings, options, use) {
  const desk = await startParley(settings, options);
  try {
    return await use(desk);
  } finally {
    await desk.close();
  }
}

/** Lends one Parley to all the tests of a file. The object is filled in before they run. */
export function sharedParley(settings, options) {
  const desk = {};
  beforeAll(async () => void Object.assign(desk, await startParley(settings, options)));
  afterAll(() => desk.close?.());
  return desk;
}
