import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { cacheDirectory } from '../../src/cli/cache';
import { freePort } from '../../src/cli/ports';
import { connectMcp, startMcpServer, type CallTool } from '../mcp';
import { atLeast, atMost, compare, median, noTarget, perSecond, repeat, timed, type Figure } from '../measure';
import { Child } from '../processes';
import type { Rig } from '../rig';
import { cpuPerCycle } from './profile';

/*
 * `parley gateway` beside CTRLRun's, in front of one MCP server. The work is not the same: CTRLRun commits to its own
 * SQLite file with `synchronous=NORMAL`, which syncs only at checkpoints. Temporal syncs each commit.
 */

const PARLEY = join(__dirname, '../../dist/cli/main.js');
/** httpx is pinned too, since most of CTRLRun's time goes into the CA certificates that httpx loads for each call. */
const PACKAGES = ['ctrlrun[gateway]==0.12.2', 'httpx==0.29.0'];
const POLICY = `schema: ctrlrun.policy/v2
actions:
  mcp.shop.read: { decision: allow }
  mcp.shop.write: { decision: allow, effect: "write:{id}" }
`;
/** With no pause, each of CTRLRun's replies waits 40 ms for a delayed acknowledgement. */
const PAUSE_MS = 100;
const CALLS_A_ROUND = 11;
const AT_ONCE = 16;

function installPeer(): string {
  const folder = join(cacheDirectory(), PACKAGES.join('-').replace(/[^\w.]+/g, '-'));
  const command = join(folder, 'bin/ctrlrun');
  if (existsSync(command)) return command;
  console.error(`Installing CTRLRun in ${folder}. It needs Python 3.11 or later.`);
  execFileSync('python3', ['-m', 'venv', folder], { stdio: ['ignore', 2, 2] });
  execFileSync(join(folder, 'bin/pip'), ['install', '--quiet', ...PACKAGES], { stdio: ['ignore', 2, 2] });
  return command;
}

async function startGateway(rig: Rig, command: string, argsFor: (port: number) => string[], env = {}) {
  const port = await freePort();
  const { pid } = new Child(command, argsFor(port), rig.folder, env);
  for (const giveUpAt = Date.now() + 30_000; ; await pause(200)) {
    try {
      return { pid, call: await connectMcp(`http://127.0.0.1:${port}/mcp`) };
    } catch (cause) {
      if (Date.now() > giveUpAt) throw new Error(`${command} ${argsFor(port).join(' ')} did not start`, { cause });
    }
  }
}

export async function peer(rig: Rig): Promise<Figure[]> {
  const ctrlrun = installPeer();
  writeFileSync(join(rig.folder, 'ctrlrun.yaml'), POLICY);
  const [{ api, processes }, { url, written }] = await Promise.all([rig.deploy(), startMcpServer()]);
  const theirArgs = (port: number) => [
    ...['gateway', '--alias', 'shop', '--upstream', url],
    ...['--listen', `127.0.0.1:${port}`, '--principal', 'bench'],
  ];
  const [ours, theirs, tuned] = await Promise.all([
    startGateway(rig, process.execPath, (port) => [
      ...[PARLEY, 'gateway', '--name', 'shop', '--upstream', url, '--port', String(port)],
      ...['--url', api.url, '--session', 'bench', '--customer', 'bench', '--auto', 'write'],
    ]),
    startGateway(rig, ctrlrun, theirArgs),
    startGateway(rig, ctrlrun, theirArgs, { SSL_CERT_FILE: '', SSL_CERT_DIR: rig.folder }),
  ]);

  let writes = 0;
  const write = ({ call }: { call: CallTool }) => (writes++, call('write', randomUUID()));
  const read = ({ call }: { call: CallTool }) => call('read', randomUUID());
  function p50(work: typeof read, other = theirs) {
    const round = (gateway: typeof ours) => async () =>
      median(await repeat(CALLS_A_ROUND, 1, () => pause(PAUSE_MS).then(() => timed(() => work(gateway)))));
    return compare('ms', round(ours), round(other), 0);
  }
  /** `count` is for Parley, so that its round takes about as long as CTRLRun's. */
  function rate(work: typeof read, count: number, warmUpRounds: number) {
    const round = (gateway: typeof ours, calls: number) => () => perSecond(calls, AT_ONCE, () => work(gateway));
    return compare('a second', round(ours, count), round(theirs, 64), warmUpRounds);
  }

  // The rates come first, and warm up what is timed alone.
  const [readRate, writeRate] = [await rate(read, 1000, 1), await rate(write, 96, 3)];
  const pids = { gateway: ours.pid, API: processes.api.pid, worker: processes.worker.pid };
  const cpu = [
    await cpuPerCycle('that write', { ...pids, ...(rig.serverPid && { Temporal: rig.serverPid }) }, () => write(ours)),
  ];
  const [writeTime, tunedTime, readTime] = [await p50(write), await p50(write, tuned), await p50(read)];
  if (written.length !== writes || new Set(written).size !== writes)
    throw new Error(`${writes} writes were answered, and the server saw ${written.length}.`);
  return [
    atMost("A write that asks nobody, against CTRLRun's gateway, p50", 1.25, writeTime),
    noTarget('The same, where CTRLRun is given no CA certificates to load', tunedTime.text),
    atLeast(`Such writes, ${AT_ONCE} at once`, 0.5, writeRate),
    ...cpu,
    atMost("A read, against CTRLRun's gateway, p50", 0.1, readTime),
    atLeast(`Such reads, ${AT_ONCE} at once`, 10, readRate),
  ];
}
