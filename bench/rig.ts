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
}

/** A new file-backed Temporal server, set up as `parley dev` sets up its own, and the means to start the rest. */
export class Rig {
  constructor(
    readonly cli: string,
    readonly folder: string,
    readonly address: string,
    readonly temporal: Client,
  ) {}

  get database(): string {
    return `file:${join(this.folder, 'rooms.db')}`;
  }

  parley(args: string[], address = this.address): Child {
    const env = { TEMPORAL_ADDRESS: address, TEMPORAL_CLI: this.cli, PARLEY_DATABASE_URL: this.database };
    return new Child(process.execPath, [PARLEY, ...args, '--config', CONFIG], this.folder, env);
  }

  async startApi(address?: string): Promise<{ api: Rest; child: Child }> {
    const child = this.parley(['api', '--port', '0'], address);
    const [, url = ''] = await child.printed(/API is ready at ([^"]+)"/);
    return { api: new Rest(url), child };
  }

  /** `parley api` and `parley worker`, a process each. */
  async deploy(address?: string): Promise<Deployment> {
    const worker = this.parley(['worker'], address);
    const [{ api, child }] = await Promise.all([this.startApi(address), worker.printed(/worker is ready/)]);
    return { api, processes: { api: child, worker } };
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
  const server = await startDevServer({ cli, port: await freePort(), file: join(folder, 'temporal.db') });
  const connection = await Connection.connect({ address: server.address });
  try {
    return await use(new Rig(cli, folder, server.address, new Client({ connection })));
  } finally {
    await stopAll();
    await connection.close();
    await server.stop();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
