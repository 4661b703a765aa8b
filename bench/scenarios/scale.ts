import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { ANSWER, ask, startBareWait } from '../cycles';
import { atMost, growth, median, noTarget, quantile, repeat, show, timed, type Figure } from '../measure';
import { cpuMs, type Child } from '../processes';
import type { Rest } from '../rest';
import type { Rig } from '../rig';

/** KiB of heap for each workflow that `start` adds to a worker's cache, once the worker is warm. */
async function weigh(worker: Child, start: () => Promise<unknown>): Promise<number> {
  const heapWith = async (cached: number): Promise<number> => {
    for (;;) {
      await pause(1000);
      const [, count, heap] = (await worker.ask(/cached (\d+) heap (\d+)/)).map(Number);
      if (count === cached) return heap ?? NaN;
    }
  };
  await repeat(100, 8, start);
  const warm = await heapWith(100);
  await repeat(400, 8, start);
  return ((await heapWith(500)) - warm) / 400 / 1024;
}

export async function memory(rig: Rig): Promise<Figure[]> {
  const [{ api }, ours, bare] = await Promise.all([
    rig.startApi(),
    rig.startWorker('parley', { weigh: true }),
    rig.startWorker('bare', { weigh: true }),
  ]);
  const weights = growth(
    await weigh(ours, () => ask(api)),
    await weigh(bare, () => startBareWait(rig.temporal)),
    'KiB',
  );
  return [atMost('Worker heap per cached clarification', 1.5, weights)];
}

function residentMiB({ pid }: Child): number {
  return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)]).toString()) / 1024;
}

const RESIDENT_LIMIT_MIB = 600;

export async function open(rig: Rig): Promise<Figure[]> {
  const { api, processes } = await rig.deploy();
  const paths: string[] = [];
  const sampleAt = async (count: number): Promise<Record<'get' | 'answer' | 'list' | 'api' | 'worker', number>> => {
    paths.push(...(await repeat(count - paths.length, 16, () => ask(api))));
    await rig.workerCaughtUp();
    // Spread over old and new, since only the new are in the worker's cache.
    const sample = Array.from(
      { length: 41 },
      (_, index) => paths.splice(Math.floor((index * paths.length) / 41), 1)[0] ?? '',
    );
    const p50 = async (call: (path: string) => Promise<unknown>): Promise<number> =>
      median(await repeat(sample.length, 1, (index) => timed(() => call(sample[index] ?? ''))));
    const list = await repeat(15, 1, () => timed(() => api.get('/v1/clarifications?status=pending')));
    return {
      get: await p50((path) => api.get(path)),
      answer: await p50((path) => api.post(`${path}/answer`, ANSWER)),
      list: median(list),
      api: residentMiB(processes.api),
      worker: residentMiB(processes.worker),
    };
  };
  const few = await sampleAt(1000);
  let highest = 0;
  const sampling = setInterval(() => (highest = Math.max(highest, residentMiB(processes.worker))), 2000);
  const half = await sampleAt(5000).finally(() => clearInterval(sampling));
  const many = await sampleAt(10_000);
  const sizes = (name: 'api' | 'worker'): string =>
    `${name} ${[few, half, many].map((at) => show(at[name])).join(', ')} MiB`;
  return [
    ...(['get', 'answer', 'list'] as const).map((call) =>
      atMost(`10,000 open against 1,000: ${call}, p50`, 1.5, growth(many[call], few[call], 'ms')),
    ),
    {
      work: '`parley worker` with 5,000 open questions, resident',
      measured: `${show(half.worker)} MiB; at most ${show(Math.max(highest, half.worker))} MiB on the way`,
      target: `under ${RESIDENT_LIMIT_MIB} MiB`,
      met: half.worker < RESIDENT_LIMIT_MIB,
    },
    {
      work: 'Resident memory at 1,000, 5,000 and 10,000 open',
      measured: `${sizes('api')}; ${sizes('worker')}`,
      target: 'at most 1.25× from 5,000 on',
      met: many.api <= 1.25 * half.api && many.worker <= 1.25 * half.worker,
    },
  ];
}

const STREAMS = 500;
const REFRESH_MS = 20_000;
const REFRESHES = 2;

/** Infinity for a refresh that has not come. */
function latenessIn(log: string, openedAt: Map<string, number>): number[] {
  const sent = readFileSync(log, 'utf8')
    .split('\n')
    .map((line) => line.split(' '));
  return [...openedAt].flatMap(([id, opened]) => {
    const times = sent.filter(([stream]) => stream === id).map(([, at]) => Number(at));
    const dueTimes = Array.from({ length: REFRESHES }, (_, index) => opened + (index + 1) * REFRESH_MS);
    return dueTimes.map((due) => (times.find((at) => at >= due) ?? Infinity) - due);
  });
}

async function refreshes(rig: Rig, api: Rest, work: string, limitS: number): Promise<Figure[]> {
  const openedAt = new Map<string, number>();
  // Opened evenly over one period, as people's messages come.
  const began = Date.now();
  await repeat(STREAMS, 16, async (index) => {
    await pause(began + (index * REFRESH_MS) / STREAMS - Date.now());
    const stream = await api.post('/v1/streams', {
      channel: 'chat',
      stream_id: `s${index}`,
      request_id: 'r',
      reply_to: 'c',
    });
    openedAt.set(`s${index}`, Date.parse(stream.created_at));
  });
  await pause(REFRESHES * REFRESH_MS);
  const log = join(rig.folder, 'refreshes.log');
  let lateness = latenessIn(log, openedAt);
  for (const giveUpAt = Date.now() + REFRESH_MS; lateness.includes(Infinity) && Date.now() < giveUpAt;) {
    await pause(1000);
    lateness = latenessIn(log, openedAt);
  }
  const p99 = quantile(lateness, 0.99);
  const measured = `p99 ${show(p99)} ms; p50 ${show(median(lateness))} ms`;
  return [{ work, measured, target: `p99 under ${limitS} s`, met: p99 < limitS * 1000 }];
}

export async function streams(rig: Rig): Promise<Figure[]> {
  return refreshes(rig, (await rig.deploy()).api, 'Lateness of refreshes, 500 open streams at 20 s', 1);
}

export async function streamsOnOneCore(rig: Rig): Promise<Figure[]> {
  const work = 'Lateness of those refreshes, with Temporal, worker and API on one core';
  if (rig.serverPid === 0 || process.platform !== 'linux')
    return [noTarget(work, 'skipped: it needs Linux and the development server')];
  const { api, processes } = await rig.deploy();
  const [, core = '0'] = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8')) ?? [];
  const pids = [rig.serverPid, processes.worker.pid, processes.api.pid];
  for (const pid of pids) execFileSync('taskset', ['--all-tasks', '--pid', '--cpu-list', core, String(pid)]);
  const [began, before] = [Date.now(), cpuMs(...pids)];
  const figures = await refreshes(rig, api, work, 2);
  const spent = `${show((cpuMs(...pids) - before) / 1000)} s in ${show((Date.now() - began) / 1000)} s`;
  return [...figures, noTarget('Their CPU time', spent)];
}
