import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { LoopbackTelegram } from '../../examples/chat-approvals/stand-ins/telegram';
import { locateTemporalCli } from '../../src/cli/temporal/locate';
import { Ledger } from '../host/ledger';
import { CLOCK_SKEWS_MS, type Fault, type Role } from '../schedule';
import { ROLLED_BACK_VARIABLE, SETTINGS_VARIABLE, TELEGRAM_CHANNEL, type Settings } from '../settings';
import { createTemporalCluster } from './cluster';
import { Database, type Loss } from './database';
import { Member } from './member';
import { steadyPorts } from './ports';
import { createCluster, findPostgres, NO_POSTGRES } from './postgres';
import { launch } from './program';
import { Relay } from './relay';
import { launchTemporal } from './temporal';

const CHAOS = join(__dirname, '..');
const PARLEY = join(CHAOS, '../dist/cli/main.js');
const SKEW = join(__dirname, 'skew.mjs');
const JITI = join(CHAOS, '../node_modules/jiti/lib/jiti-cli.mjs');

/** Every process of a run, all on loopback. */
export interface Topology {
  settings: Settings;
  apiUrls: string[];
  members: Member[];
  /** It runs in this process, and so keeps its chats through every fault. */
  telegram: LoopbackTelegram;
  /** What each restore of the database has lost so far. */
  losses: Loss[];
  start(): Promise<void>;
  victimsOf(fault: Fault): Member[];
}

export async function createTopology(seed: number, folder: string, isClustered = false): Promise<Topology> {
  const postgres = findPostgres();
  if (!postgres) throw new Error(NO_POSTGRES);
  const cli = await locateTemporalCli(console.error);
  const ports = await steadyPorts('temporal', 'database', 'host', 'api1', 'api2');
  const cluster = createCluster(postgres, folder, ports.database);
  const data = new Database(postgres, cluster.url, folder);
  const production = isClustered ? await createTemporalCluster(folder) : undefined;
  const temporalPort = production?.port ?? ports.temporal;
  const address = `127.0.0.1:${temporalPort}`;
  const telegram = await new LoopbackTelegram().listen();
  const settings: Settings = {
    seed,
    folder,
    temporal: address,
    hostPort: ports.host,
    database: data.url,
    ledger: cluster.url,
    publicUrl: `http://127.0.0.1:${ports.api1}`,
    telegram: telegram.bot,
  };
  // Nothing else is inherited, so no setting of the user's can point a process at a real cluster.
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    LOG_LEVEL: 'warn',
    TEMPORAL_ADDRESS: address,
    [SETTINGS_VARIABLE]: JSON.stringify(settings),
  };
  const node = (name: string, args: string[], needs?: Member, more = {}, relays: Relay[] = []): Member => {
    const log = join(folder, `${name}.log`);
    const envOf = (rolledBack: boolean) => ({ ...env, ...more, ...(rolledBack && { [ROLLED_BACK_VARIABLE]: '1' }) });
    return new Member(
      name,
      (rolledBack) => ({
        ...launch({ argv: [process.execPath, ...args], env: envOf(rolledBack), log, readyLine: / is ready/ }),
        cutOff: (forMs) => Promise.all(relays.map((relay) => relay.cut(forMs))),
      }),
      needs,
    );
  };
  const parley = (...args: string[]): string[] => [PARLEY, ...args, '--config', CHAOS];

  const nodes = production?.nodes ?? [new Member('temporal', () => launchTemporal(cli, ports.temporal, folder))];
  const [temporal] = nodes;
  /** A worker reaches Temporal, the databases and the host through relays of its own, which a partition cuts. */
  async function worker(name: string, ...flags: string[]): Promise<Member> {
    const relays = await Promise.all([Relay.to(temporalPort), Relay.to(ports.database), Relay.to(ports.host)]);
    const [toTemporal, toDatabase, toHost] = relays;
    const relayed = (url: string): string => Object.assign(new URL(url), { port: toDatabase.port }).href;
    const own = { ...settings, hostPort: toHost.port, database: relayed(data.url), ledger: relayed(cluster.url) };
    const more = { TEMPORAL_ADDRESS: `127.0.0.1:${toTemporal.port}`, [SETTINGS_VARIABLE]: JSON.stringify(own) };
    return node(name, parley('worker', ...flags), temporal, more, relays);
  }
  const database = new Member('database', () => ({ ...cluster.launch(), harmData: data.suffer.bind(data) }));
  const host = node('host', [JITI, join(CHAOS, 'host/main.ts')]);
  const control = node('control', [JITI, join(CHAOS, 'control/worker.ts')], temporal);
  const worker1 = await worker('worker-1', '--channel', TELEGRAM_CHANNEL);
  const worker2 = await worker('worker-2');
  const apiPorts = [ports.api1, ports.api2];
  const apis = apiPorts.map((port, index) => {
    const args = ['--import', SKEW, ...parley('api', '--port', String(port))];
    return node(`api-${index + 1}`, args, undefined, { SKEW_MS: String(CLOCK_SKEWS_MS[index]) });
  });
  const victims: Record<Role, Member[][]> = {
    // The control's worker gets each fault that the first of Parley's gets, at the same moment.
    worker: [[worker1, control], [worker2]],
    api: apis.map((api) => [api]),
    temporal: nodes.map((each) => [each]),
    host: [[host]],
    database: [[database]],
  };

  return {
    settings,
    telegram,
    losses: data.losses,
    apiUrls: apiPorts.map((port) => `http://127.0.0.1:${port}`),
    members: [
      worker1,
      worker2,
      ...apis,
      control,
      host,
      ...nodes,
      database,
      ...(production ? [production.database] : []),
    ],
    async start() {
      await Promise.all([production ?? temporal, database, host].map(async (each) => each?.start()));
      await data.create();
      await Promise.all([
        new Ledger(cluster.url).create(),
        promisify(execFile)(process.execPath, parley('setup'), { env }),
        ...[worker1, worker2, control, ...apis].map((member) => member.start()),
      ]);
    },
    victimsOf({ role, which, harm }) {
      const struck = victims[role][which % victims[role].length] ?? [];
      // The control has only one configuration, and no relays.
      return struck.filter((member) => member !== control || (harm !== 'rollback' && harm !== 'partition'));
    },
  };
}
