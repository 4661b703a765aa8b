import { type ChildProcess, spawn } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { CliError, codeOf, reasonOf } from '../errors';
import { isListening, LOOPBACK } from '../ports';
import { missingSearchAttributes, SEARCH_ATTRIBUTES } from './search-attributes';

export const DEV_NAMESPACE = 'default';
/** Closed workflows are what keeps a resource readable and an idempotency key taken. The stock server keeps a day. */
const RETENTION = '365 days';
/** A first start on a busy machine pages in a binary of several hundred megabytes. */
const START_TIMEOUT_MS = 90_000;
const POLL_MS = 40;
/** Enough of the server's log to hold the reason why it exited. */
const LOG_TAIL = 2_000;

/** These raise the throughput, and bring the shortest timer from a second to tens of milliseconds. */
const TUNING = [
  'history.timerProcessorMaxTimeShift="10ms"',
  'history.transferProcessorMaxPollRPS=2000',
  'history.visibilityProcessorMaxPollRPS=2000',
  // Most timers are timeouts that no longer apply. Read one by one, those of 500 open streams overload two cores.
  'history.timerProcessorMaxPollRPS=30',
  // Lists are written through one connection. With the stock 512 writers, some of a burst can time out and back off.
  'history.visibilityProcessorSchedulerWorkerCount=16',
  // Each poll of a queue walks the tasks done since its last checkpoint, which the stock server makes every 30 s.
  ...['timer', 'visibility'].map((queue) => `history.${queue}ProcessorUpdateAckInterval="2s"`),
  // An erasure waits for this one, since a run is not deleted before the checkpoint that follows its close.
  'history.transferProcessorUpdateAckInterval="500ms"',
  // Three polls for timers within a second would count as stuck, and cost a write.
  'history.queueReaderStuckCriticalAttempts=1000000',
  // One worker gains nothing from partitions.
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
  // The stock server reads the database each time that a search attribute is used.
  'system.forceSearchAttributesCacheRefreshOnRead=false',
];
/** Each resource that is waited on takes one long poll, of which the stock server allows 1,200. */
const LONG_POLLS = 'frontend.namespaceCount=50000';
/** Every commit is synced before it is acknowledged. */
const DURABILITY = ['journal_mode=WAL', 'synchronous=FULL'];
/** A cache of 64 MiB, and a log of up to 40 MiB between checkpoints. */
const PRAGMAS = [...DURABILITY, 'cache_size=-65536', 'temp_store=MEMORY', 'wal_autocheckpoint=10000'];

export interface DevServerOptions {
  /** The path of the Temporal CLI. */
  cli: string;
  port: number;
  /** Default: no UI. */
  uiPort?: number;
  /** The SQLite file. Default: everything is in memory. */
  file?: string;
  /** More dynamic configuration, each as `NAME=VALUE`. */
  settings?: string[];
  /** Told the server's process id as soon as it has one. */
  onSpawn?: (pid: number) => void;
}

export interface DevServer {
  address: string;
  /** Resolves with the last line of the server's log once it has exited, for whatever reason. */
  ended: Promise<string>;
  stop(): Promise<void>;
}

/** Starts Temporal's development server on loopback, ready for Parley. It never outlives this process. */
export async function startDevServer(options: DevServerOptions): Promise<DevServer> {
  // The keeper is a small process that kills the server when this process dies. The two get a process group of their
  // own, so that Ctrl-C leaves the server up while the worker drains.
  const keeper = spawn(process.execPath, [join(__dirname, 'keeper.cjs'), options.cli, ...serverArguments(options)], {
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    env: { GOGC: '400', ...process.env, NODE_OPTIONS: '' },
    windowsHide: true,
  });
  keeper.once('message', (pid: number) => {
    options.onSpawn?.(pid);
    // The keeper exits before the server only if it is killed, and then nothing else would stop the server.
    keeper.once('exit', (_code, signal) => signal && killServer(pid));
  });
  const ended = exitReason(keeper);
  const stop = async (): Promise<void> => {
    if (keeper.connected) keeper.disconnect();
    await ended;
  };
  const address = `${LOOPBACK}:${options.port}`;
  const deadline = Date.now() + START_TIMEOUT_MS;
  let lastError = 'it is not listening';
  while (keeper.connected && Date.now() < deadline) {
    try {
      if ((await isListening(options.port)) && (await prepare(address))) return { address, ended, stop };
    } catch (error) {
      lastError = reasonOf(error);
    }
    await sleep(POLL_MS);
  }
  const timedOut = keeper.connected;
  await stop();
  const reason = timedOut ? lastError : await ended;
  throw new CliError(
    `The Temporal server did not start (${reason}). Check that ${options.cli} is a recent Temporal CLI.`,
  );
}

/** Does nothing if the server has already exited. */
export function killServer(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch (error) {
    if (codeOf(error) !== 'ESRCH') throw error;
  }
}

function serverArguments({ port, uiPort, file, settings = [] }: DevServerOptions): string[] {
  const each = (flag: string, values: string[]): string[] => values.flatMap((value) => [flag, value]);
  const attributes = SEARCH_ATTRIBUTES.map((name) => `${name}=Keyword`);
  return [
    ...['server', 'start-dev', '--ip', LOOPBACK, '--port', String(port), '--log-level', 'error'],
    ...(uiPort === undefined ? ['--headless'] : ['--ui-port', String(uiPort)]),
    ...(file === undefined ? [] : ['--db-filename', file, ...each('--sqlite-pragma', PRAGMAS)]),
    ...each('--dynamic-config-value', [...TUNING, LONG_POLLS, ...settings]),
    ...each('--search-attribute', attributes),
  ];
}

function exitReason(keeper: ChildProcess): Promise<string> {
  let log = '';
  keeper.stderr?.on('data', (chunk: Buffer) => (log = (log + chunk.toString()).slice(-LOG_TAIL)));
  return new Promise((resolve) => {
    keeper.once('error', (error) => resolve(error.message));
    // The pipe closes only when the server itself is gone, even if the keeper went first.
    keeper.stderr?.once('close', () => resolve(log.trim().split('\n').at(-1) || 'it gave no reason'));
  });
}

/** Sets the retention. False while the server is still registering its search attributes. */
async function prepare(address: string): Promise<boolean> {
  const connection = Connection.lazy({ address });
  try {
    return await connection.withDeadline(Date.now() + START_TIMEOUT_MS, async () => {
      if ((await missingSearchAttributes(connection, DEV_NAMESPACE)).length > 0) return false;
      const config = { workflowExecutionRetentionTtl: msToTs(RETENTION) };
      await connection.workflowService.updateNamespace({ namespace: DEV_NAMESPACE, config });
      return true;
    });
  } finally {
    await connection.close();
  }
}
