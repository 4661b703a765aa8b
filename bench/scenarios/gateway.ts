import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { costOfWork } from '../histories';
import { atMost, compare, median, noTarget, repeat, show, timed, type Figure } from '../measure';
import type { Rig } from '../rig';

const PARLEY = join(__dirname, '../../dist/cli/main.js');
const FILES = join(__dirname, '../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
const WRITES_A_ROUND = 15;
/** Long enough for the worker to judge the last write's report, which its caller does not wait for. */
const SETTLE_MS = 100;
const MOST_WORKFLOW_TASKS = 2;
const MOST_IDLE_MIB = 100;

async function start(args: string[]) {
  const client = new Client({ name: 'bench', version: '1' });
  const transport = new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' });
  const startMs = await timed(() => client.connect(transport).then(() => client.listTools()));
  async function call(name: string, args: Record<string, string>): Promise<void> {
    const { isError, content } = await client.callTool({ name, arguments: args });
    if (isError) throw new Error(`${name} failed: ${JSON.stringify(content)}`);
  }
  return { call, startMs, pid: transport.pid, close: () => client.close() };
}

const p50 = (count: number, work: () => Promise<unknown>) => async () =>
  median(await repeat(count, 1, () => timed(work)));

/** The official filesystem server on stdio, through the gateway and called directly. */
export async function gateway(rig: Rig): Promise<Figure[]> {
  const [{ api }] = await Promise.all([rig.deploy(), rig.startWorker('bare')]);
  const upstream = [FILES, rig.folder];
  const direct = await start(upstream);
  // The reads go through a gateway of their own, whose Parley only counts what it is asked.
  let requests = 0;
  const counter = createServer((_request, reply) => reply.writeHead(404).end(String(++requests)));
  await once(counter.listen(0, '127.0.0.1'), 'listening');
  const through = (url: string) =>
    start([
      PARLEY,
      'gateway',
      '--name',
      'files',
      '--url',
      url,
      '--auto',
      'write_file',
      '--',
      process.execPath,
      ...upstream,
    ]);
  const reader = await through(`http://127.0.0.1:${(counter.address() as AddressInfo).port}`);
  const ours = await through(api.url);
  try {
    const write = () => ours.call('write_file', { path: join(rig.folder, 'written'), content: randomUUID() });
    await write();
    const idleMib = Number(execFileSync('ps', ['-o', 'rss=', '-p', String(ours.pid)])) / 1024;

    if (requests === 0) throw new Error('The gateway did not look for open writes as it started.');
    const before = requests;
    const figures: Figure[] = [];
    for (const [size, bytes, count] of [
      ['a small result', 100, 300],
      ['a 1 MB result', 1e6, 10],
    ] as const) {
      const path = join(rig.folder, 'read');
      writeFileSync(path, 'x'.repeat(bytes));
      const reads = ({ call }: typeof ours) => p50(count, () => call('read_text_file', { path }));
      figures.push(
        atMost(`A read through the gateway, ${size}, p50`, 4, await compare('ms', reads(reader), reads(direct), 3)),
      );
    }
    const calls = requests - before;

    const bare = () => rig.temporal.workflow.execute('bareWrite', { workflowId: randomUUID(), taskQueue: 'bare' });
    await repeat(100, 8, () => Promise.all([write(), bare()]));
    const writes = await compare('ms', p50(WRITES_A_ROUND, write), p50(WRITES_A_ROUND, bare), 1);
    const spaced = (work: () => Promise<unknown>) => async () =>
      median(await repeat(WRITES_A_ROUND, 1, () => pause(SETTLE_MS).then(() => timed(work))));
    const alone = await compare('ms', spaced(write), spaced(bare), 1);
    const { workflowTasks } = await costOfWork(rig.temporal, 'parley', () => repeat(WRITES_A_ROUND, 1, write));
    const tasks = workflowTasks / WRITES_A_ROUND;
    const laterMs = ours.startMs - direct.startMs;
    return [
      ...figures,
      { work: 'Calls to Parley for those reads', measured: String(calls), target: 'none', met: calls === 0 },
      atMost('A write that asks nobody, against a bare workflow with one activity, p50', 1, writes),
      noTarget(`The same, with ${SETTLE_MS} ms between writes`, alone.text),
      {
        work: 'Workflow tasks for that write',
        measured: show(tasks),
        target: `at most ${MOST_WORKFLOW_TASKS}`,
        met: tasks <= MOST_WORKFLOW_TASKS,
      },
      {
        work: 'An idle gateway',
        measured: `${show(idleMib)} MiB`,
        target: `under ${MOST_IDLE_MIB} MiB`,
        met: idleMib < MOST_IDLE_MIB,
      },
      {
        work: 'Its start, beyond that of its upstream',
        measured: `${laterMs.toFixed(0)} ms`,
        target: 'under 1 s',
        met: laterMs < 1000,
      },
    ];
  } finally {
    counter.close();
    await Promise.all([ours.close(), reader.close(), direct.close()]);
  }
}
