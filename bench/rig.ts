import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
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

/** A new file-backed Temporal server, set up as `parley dev` sets up its own, and the means to start the rest. */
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

  async startWorker(kind: 'bare' | 'parley', { weigh = false } = {}): Promise<Child> {
    const args = ['--expose-gc', JITI, join(__dirname, 'worker.ts'), kind, kind, ...(weigh ? ['weigh'] : [])];
    const child = new Child(process.execPath, args, this.folder, { TEMPORAL_ADDRESS: this.address });
    await child.printed(/worker is ready/);
    return child;
  }
}

export async function withRig<T>(use: (rig: Rig) => Promise<T>): Promise<T> {
  const cli = await locateTemporalCli(console.error);
  const folder = mkdtempSync(join(tmpdir(), 'parley-bench-'));
  let serverPid = 0;
  const onSpawn = (pid: number): void => void (serverPid = pid);
  const server = await startDevServer({ cli, port: await freePort(), file: join(folder, 'temporal.db'), onSpawn });
  const connection = await Connection.connect({ address: server.address });
  try {
    return await use(new Rig(cli, folder, server.address, serverPid, new Client({ connection })));
  } finally {
    await stopAll();
    await connection.close();
    await server.stop();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
