import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common/lib/time';
import { cacheDirectory } from '../../src/cli/cache';
import { addSearchAttributes, SEARCH_ATTRIBUTES } from '../../src/cli/temporal/search-attributes';
import { Member } from './member';
import { steadyPorts } from './ports';
import { createCluster as createPostgres, findPostgres, NO_POSTGRES } from './postgres';
import { launch } from './program';
import { Relay } from './relay';

/* Two nodes of Temporal's production server, with its stock limits, on a PostgreSQL of their own. */

const VERSION = 'v1.31.0';
const SERVICES = ['frontend', 'history', 'matching', 'worker'] as const;
/** Each store has a database and a schema of its name. */
const STORES = ['temporal', 'visibility'];
const SHARDS = 16;
const WARM_WITHIN_MS = 90_000;

const run = promisify(execFile);

export interface Cluster {
  /** A load balancer in front of both nodes. */
  port: number;
  nodes: Member[];
  database: Member;
  start(): Promise<void>;
}

/** Gives the folder of the server and its schema tool. The first call builds them, which takes some minutes. */
async function install(): Promise<string> {
  const folder = join(cacheDirectory(), `temporal-server-${VERSION}`);
  for (const program of ['server', 'tools/sql']) {
    if (existsSync(join(folder, program.replace('tools/', '')))) continue;
    const source = `go.temporal.io/server/cmd/${program}@${VERSION}`;
    console.error(`Building ${source}`);
    await run('go', ['install', source], { env: { ...process.env, GOBIN: folder } }).catch((cause: unknown) => {
      throw new Error(`--cluster needs Go on the PATH, and \`go install ${source}\` failed: ${String(cause)}`);
    });
  }
  return folder;
}

/** The server reads YAML, of which JSON is a part. */
async function configOf(databasePort: number): Promise<{ config: object; frontend: number }> {
  const ports = await steadyPorts(...SERVICES, ...SERVICES.map((name) => `${name} ring` as const));
  const connectAddr = `127.0.0.1:${databasePort}`;
  const storeOf = (databaseName: string) => ({
    sql: {
      pluginName: 'postgres12',
      databaseName,
      connectAddr,
      connectProtocol: 'tcp',
      user: 'parley',
      maxConns: 15,
      maxIdleConns: 15,
    },
  });
  const rpcOf = (name: (typeof SERVICES)[number]) => ({
    rpc: { grpcPort: ports[name], membershipPort: ports[`${name} ring`], bindOnLocalHost: true },
  });
  const rpcAddress = `127.0.0.1:${ports.frontend}`;
  const config = {
    log: { stdout: true, level: 'error' },
    persistence: {
      defaultStore: 'temporal',
      visibilityStore: 'visibility',
      numHistoryShards: SHARDS,
      datastores: Object.fromEntries(STORES.map((name) => [name, storeOf(name)])),
    },
    global: { membership: { maxJoinDuration: '30s', broadcastAddress: '127.0.0.1' } },
    services: Object.fromEntries(SERVICES.map((name) => [name, rpcOf(name)])),
    clusterMetadata: {
      failoverVersionIncrement: 10,
      masterClusterName: 'active',
      currentClusterName: 'active',
      clusterInformation: { active: { enabled: true, initialFailoverVersion: 1, rpcName: 'frontend', rpcAddress } },
    },
  };
  return { config, frontend: ports.frontend };
}

/** Tries `use` on a node until it works. A node serves some time after it listens, and learns of a namespace late. */
async function onceWarm(
  port: number,
  use: (connection: Connection) => Promise<unknown>,
  ended?: Promise<unknown>,
): Promise<void> {
  let giveUpAt = Date.now() + WARM_WITHIN_MS;
  void ended?.then(() => (giveUpAt = 0));
  for (; ; await pause(500)) {
    const connection = Connection.lazy({ address: `127.0.0.1:${port}`, interceptors: [] });
    try {
      await connection.withDeadline(Date.now() + 5000, () => use(connection));
      return;
    } catch (error) {
      if (Date.now() > giveUpAt) throw error;
    } finally {
      await connection.close();
    }
  }
}

export async function createTemporalCluster(parent: string): Promise<Cluster> {
  const postgres = findPostgres();
  if (!postgres) throw new Error(NO_POSTGRES);
  const [bin, ports] = await Promise.all([install(), steadyPorts('database')]);
  const folder = join(parent, 'cluster');
  mkdirSync(folder);
  const database = new Member('temporal-database', createPostgres(postgres, folder, ports.database).launch);
  const configs = await Promise.all([configOf(ports.database), configOf(ports.database)]);
  const frontends = configs.map(({ frontend }) => frontend);
  const nodes = configs.map(({ config, frontend }, index) => {
    const name = `temporal-${index + 1}`;
    const file = join(folder, `${name}.yaml`);
    writeFileSync(file, JSON.stringify(config));
    return new Member(name, () => {
      const life = launch({
        argv: [join(bin, 'server'), '--config-file', file, '--allow-no-auth', 'start'],
        env: { HOME: folder, TEMPORAL_VERSION_CHECK_DISABLED: '1' },
        log: join(parent, `${name}.log`),
        readyLine: /^/,
      });
      const serves = onceWarm(frontend, ({ workflowService }) => workflowService.getSystemInfo({}), life.ended);
      life.ready.catch(() => undefined);
      return { ...life, ready: serves };
    });
  });

  async function createStore(name: string): Promise<void> {
    const flags = ['--plugin', 'postgres12', '--port', String(ports.database), '--user', 'parley', '--database', name];
    const tool = (...args: string[]) => run(join(bin, 'sql'), [...flags, ...args], { env: {} });
    await tool('create-database');
    await tool('setup-schema', '--version', '0.0');
    await tool('update-schema', '--schema-name', `postgresql/v12/${name}`);
  }

  async function start(): Promise<void> {
    await database.start();
    for (const name of STORES) await createStore(name);
    for (const node of nodes) await node.start();
    const [namespace, first = 0] = ['default', frontends[0]];
    await onceWarm(first, ({ workflowService }) =>
      workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: msToTs('1d') }),
    );
    await onceWarm(first, (connection) => addSearchAttributes(connection, namespace, SEARCH_ATTRIBUTES));
    const query = SEARCH_ATTRIBUTES.map((name) => `${name} = ''`).join(' AND ');
    for (const port of frontends)
      await onceWarm(port, ({ workflowService }) => workflowService.countWorkflowExecutions({ namespace, query }));
  }

  return { port: (await Relay.to(...frontends)).port, nodes, database, start };
}
