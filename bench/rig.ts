import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { createTemporalCluster } from '../chaos/topology/cluster';
import { freePort } from '../src/cli/ports';
import { locateTemporalCli } from '../src/cli/temporal/locate';
import { startDevServer } from '../src/cli/temporal/server';
import { Child, stopAll } from './processes';
import { Rest } from './rest';

const PARLEY = join(__dirname, '../dist/cli/main.js');
const CONFIG = join(__dirname, 'parley.config.mjs');
const JITI = join(__dirname, '../node_modules/jiti/lib/jiti-cli.mjs');

export interface Deployment {
  api: Rest;
  processes: { api: Child; worker: Child };
  /** Where the worker serves its metrics, if `workerMetrics` asked for them. */
  workerUrl?: string;
}

export interface ProcessOptions {
  /** Default: `bench/parley.config.mjs`. */
  config?: string;
  env?: Record<string, string>;
  /** For `api` and `worker`. It lets two deployments share the server. */
  taskQueue?: string;
  /** Default: the rig's SQLite file, so that the journal is on. Null names none. */
  database?: string | null;
  /** Default: the rig's Temporal server. */
  address?: string;
  workerMetrics?: boolean;
}

/** A new Temporal, and the means to start the rest. */
export class Rig {
  constructor(
    readonly cli: string,
    readonly folder: string,
    readonly address: string,
    readonly serverPid: number,
    readonly temporal: Client,
  ) {}

  get database(): string {
    return `file:${join(this.folder, 'parley.db')}`;
  }

  parley(args: string[], options: ProcessOptions = {}): Child {
    const { config = CONFIG, taskQueue, database = this.database, address = this.address } = options;
    const env = { TEMPORAL_ADDRESS: address, TEMPORAL_CLI: this.cli, PARLEY_DATABASE_URL: database ?? '' };
    const flags = ['--config', config, ...(taskQueue ? ['--task-queue', taskQueue] : [])];
    return new Child(process.execPath, [PARLEY, ...args, ...flags], this.folder, { ...env, ...options.env });
  }

  async startApi(options?: ProcessOptions): Promise<{ api: Rest; child: Child }> {
    const child = this.parley(['api', '--port', '0'], options);
    const [, url = ''] = await child.printed(/API is ready at ([^"]+)"/);
    return { api: new Rest(url), child };
  }

  /** `parley api` and `parley worker`, a process each. */
  async deploy(options: ProcessOptions = {}): Promise<Deployment> {
    const worker = this.parley(['worker', ...(options.workerMetrics ? ['--health-port', '0'] : [])], options);
    const [{ api, child }, [line]] = await Promise.all([this.startApi(options), worker.printed(/.*worker is ready.*/)]);
    return { api, processes: { api: child, worker }, workerUrl: (JSON.parse(line) as { health?: string }).health };
  }

  /** `parley dev`, which brings a Temporal of its own. */
  async startDev(data = '.parley', config?: string): Promise<{ api: Rest; child: Child }> {
    const ports = ['--port', '--temporal-port', '--ui-port'].flatMap((flag) => [flag, '0']);
    const child = this.parley(['dev', '--data', data, ...ports], { config, database: null });
    const [, url = ''] = await child.printed(/^ +API +(http\S+)/);
    return { api: new Rest(url), child };
  }

  /** Waits until no workflow task is queued. */
  async workerCaughtUp(): Promise<void> {
    const request = { namespace: 'default', taskQueue: { name: 'parley' }, taskQueueType: 1, reportStats: true };
    const backlog = async (): Promise<number> =>
      Number((await this.temporal.workflowService.describeTaskQueue(request)).stats?.approximateBacklogCount ?? 0);
    do await pause(3000);
    while ((await backlog()) > 0);
  }

  async startWorker(kind: 'bare' | 'parley', { weigh = false } = {}): Promise<Child> {
    const args = ['--expose-gc', JITI, join(__dirname, 'worker.ts'), kind, kind, ...(weigh ? ['weigh'] : [])];
    const child = new Child(process.execPath, args, this.folder, { TEMPORAL_ADDRESS: this.address });
    await child.printed(/worker is ready/);
    return child;
  }
}

interface Server {
  address: string;
  /** 0 for a cluster, which has several processes. */
  pid: number;
  stop(): Promise<unknown>;
}

/** File-backed, and set up as `parley dev` sets up its own. */
async function startDev(cli: string, folder: string): Promise<Server> {
  let pid = 0;
  const onSpawn = (spawned: number): void => void (pid = spawned);
  const server = await startDevServer({ cli, port: await freePort(), file: join(folder, 'temporal.db'), onSpawn });
  return { address: server.address, pid, stop: () => server.stop() };
}

async function startCluster(folder: string): Promise<Server> {
  // Under root, PostgreSQL runs as another user, who must reach its own folder in here.
  chmodSync(folder, 0o711);
  const cluster = await createTemporalCluster(folder);
  const stop = () => Promise.all([...cluster.nodes, cluster.database].map((member) => member.retire()));
  process.once('exit', () => void stop());
  await cluster.start();
  return { address: `127.0.0.1:${cluster.port}`, pid: 0, stop };
}

export async function withRig<T>(use: (rig: Rig) => Promise<T>, { cluster = false } = {}): Promise<T> {
  const cli = await locateTemporalCli(console.error);
  const folder = mkdtempSync(join(tmpdir(), 'parley-bench-'));
  const server = await (cluster ? startCluster(folder) : startDev(cli, folder));
  const connection = await Connection.connect({ address: server.address });
  try {
    return await use(new Rig(cli, folder, server.address, server.pid, new Client({ connection })));
  } finally {
    await stopAll(folder);
    await connection.close();
    await server.stop();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
