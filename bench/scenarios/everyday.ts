import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { launchChromium } from '../browser';
import { actionCycle, ask, createRoom, journalHas, postAndHear, waitCycle } from '../cycles';
import { expectStatus, median, noTarget, repeat, timed, type Figure } from '../measure';
import { COUNTING, countsOf, cpuMs } from '../processes';
import { Rest, type Reply } from '../rest';
import type { Rig } from '../rig';

/* What people wait for, each at a usual size and at ten times that. CPU time is read from /proc, so these need Linux. */

const SCALES = [1, 10];
const RUNS = 3;
const AT_ONCE = 16;
const BETWEEN_EDITS_MS = 3000;
const PENDING = '/v1/clarifications?status=pending';

/** Amounts by their unit. */
type Cost = Record<string, number>;
/** Gives what has been spent so far. */
type Meter = () => Cost | Promise<Cost>;

async function costOf(meter: Meter, work: () => Promise<unknown>): Promise<Cost> {
  const before = await meter();
  const ms = await timed(work);
  const spent = Object.entries(await meter()).map(([unit, after]) => [unit, after - (before[unit] ?? 0)] as const);
  return { ms, ...Object.fromEntries(spent) };
}

function medians(work: string, costs: Cost[]): Figure {
  const of = (unit: string): string => `${median(costs.map((cost) => cost[unit] ?? NaN)).toFixed(0)} ${unit}`;
  const units = Object.keys(costs[0] ?? {});
  return noTarget(work, units.map(of).join('; '));
}

async function atEachScale(measure: (scale: number) => Promise<Figure | Figure[]>): Promise<Figure[]> {
  return (await repeat(SCALES.length, 1, (index) => measure(SCALES[index] ?? 1))).flat();
}

/** A warm deployment. Its meter reads the CPU time of Temporal, worker and API together, and the API's calls. */
async function deployMetered(rig: Rig): Promise<{ api: Rest; meter: Meter }> {
  const { api, processes } = await rig.deploy({ config: COUNTING });
  await repeat(10, 5, () => Promise.all([waitCycle(api), actionCycle(api)]));
  const meter = async (): Promise<Cost> => {
    const { calls, statements } = await countsOf(processes.api);
    const cpu = cpuMs(rig.serverPid, processes.api.pid, processes.worker.pid);
    return { 'ms of CPU': cpu, "API's calls to Temporal": calls, statements };
  };
  return { api, meter };
}

/** Leaves `count` things waiting for a new person in a new session, half of them actions. Gives the name of both. */
async function fillSession(api: Rest, count: number): Promise<string> {
  const id = randomUUID();
  const shared = { session_id: id, customer: { id } };
  await repeat(count, AT_ONCE, async (n) => {
    if (n % 2) return api.post('/v1/clarifications', { ...shared, questions: [{ prompt: `${n}?` }] });
    const action = await api.post('/v1/actions', { ...shared, code: 'refund', arguments: { n } });
    return api.get(`/v1/actions/${action.id}?wait=60&until=prepared`);
  });
  await journalHas(api, `/v1/actions?session_id=${id}&status=awaiting_confirmation`, count / 2);
  return id;
}

/** A configuration in TypeScript, with a file for each action. Gives the path of one of those. */
function writeProject(folder: string, actions: number): string {
  mkdirSync(folder);
  const codes = Array.from({ length: actions }, (_, n) => `refund_${n}`);
  for (const code of codes) {
    const source = `import { defineAction } from 'temporal-parley';
      export const ${code} = defineAction({
        code: '${code}', description: 'Does nothing', preview: (): string => 'Refund?', execute: () => ({ message: 'Refunded' }),
        input: { type: 'object', properties: { order: { type: 'string', description: '${code}' } }, required: ['order'] },
      });`;
    writeFileSync(join(folder, `${code}.ts`), source);
  }
  const imports = codes.map((code) => `import { ${code} } from './${code}';`).join('\n');
  writeFileSync(join(folder, 'parley.config.ts'), `${imports}\nexport default { actions: [${codes.join()}] };`);
  return join(folder, 'refund_0.ts');
}

/** A start and a reload of `parley dev`, each until it has run an action. */
export function start(rig: Rig): Promise<Figure[]> {
  return atEachScale(async (scale) => {
    const [actions, questions] = [10 * scale, 50 * scale];
    const config = join(rig.folder, `project-${scale}`);
    const source = writeProject(config, actions);
    let running!: Awaited<ReturnType<Rig['startDev']>>;
    const begin = async (): Promise<void> => {
      running = await rig.startDev(join(config, 'data'), config);
      await actionCycle(running.api, 'refund_0');
    };
    const reload = async (): Promise<void> => {
      appendFileSync(source, '\n');
      await running.child.printed(/^Reloaded/);
      await actionCycle(new Rest(running.api.url), 'refund_0');
    };
    await begin();
    await repeat(questions, AT_ONCE, () => ask(running.api));
    await journalHas(running.api, PENDING, questions);

    const meter = (): Cost => ({ 'ms of CPU': cpuMs(running.child.pid) });
    const reloads = await repeat(RUNS, 1, () => pause(BETWEEN_EDITS_MS).then(() => costOf(meter, reload)));
    const starts = await repeat(RUNS, 1, () => running.child.stop('SIGTERM').then(() => costOf(meter, begin)));
    await running.child.stop();
    const size = `with ${actions} actions and ${questions} open questions`;
    return [medians(`Start of \`parley dev\`, ${size}`, starts), medians(`A reload, ${size}`, reloads)];
  });
}

export async function erasure(rig: Rig): Promise<Figure[]> {
  const { api, meter } = await deployMetered(rig);
  return atEachScale(async (scale) => {
    const count = 10 * scale;
    const subject = await fillSession(api, count);
    const erase = async (): Promise<void> => {
      const { id } = await api.post('/v1/erasures', { subject });
      const report = await api.get<Reply & { erased: number }>(`/v1/erasures/${id}?wait=60`);
      expectStatus(report, 'done');
      if (report.erased !== count) throw new Error(`${report.erased} of ${count} were erased.`);
    };
    return medians(`Erasure of a person with ${count} open questions and actions`, [await costOf(meter, erase)]);
  });
}

export async function cancel(rig: Rig): Promise<Figure[]> {
  const { api, meter } = await deployMetered(rig);
  return atEachScale(async (scale) => {
    const count = 4 * scale;
    const end = async (session: string): Promise<void> => {
      const { cancelled } = await api.post<{ cancelled: string[] }>(`/v1/sessions/${session}/cancel`);
      if (cancelled.length !== count) throw new Error(`${cancelled.length} of ${count} were cancelled.`);
    };
    const costs = await repeat(RUNS, 1, () => fillSession(api, count).then((id) => costOf(meter, () => end(id))));
    return medians(`Cancel of a session with ${count} questions and actions`, costs);
  });
}

export async function reply(rig: Rig): Promise<Figure[]> {
  const { api, meter } = await deployMetered(rig);
  const open = async (): Promise<void> => postAndHear(api, await createRoom(api));
  return atEachScale(async (scale) => {
    const costs = await repeat(2 * RUNS + 1, 1, () => costOf(meter, () => repeat(scale, scale, open)));
    return medians(`From creating a room to its first reply, ${scale} at once`, costs);
  });
}

/** Each visit has an empty cache. The CPU time leaves out the browser's. */
export async function firstScreen(rig: Rig): Promise<Figure[]> {
  const browser = await launchChromium();
  if (!browser) return [noTarget("The console's first screen", 'skipped: there is no Chromium')];
  try {
    const { api, meter } = await deployMetered(rig);
    let waiting = 0;
    const visit = async (): Promise<Cost> => {
      const tab = await browser.newPage();
      const cost = await costOf(meter, async () => {
        await tab.goto(api.url, { waitUntil: 'commit' });
        await tab.locator('article button').first().waitFor();
      });
      const sizes = await tab.evaluate<number[]>(`performance.getEntriesByType('resource').map((e) => e.transferSize)`);
      await tab.close();
      return { ...cost, requests: sizes.length, KiB: sizes.reduce((sum, size) => sum + size) / 1024 };
    };
    return await atEachScale(async (scale) => {
      await repeat(50 * scale - waiting, AT_ONCE, () => ask(api));
      await journalHas(api, PENDING, (waiting = 50 * scale));
      await rig.workerCaughtUp();
      return medians(`The console's first card, with ${waiting} waiting`, await repeat(RUNS, 1, visit));
    });
  } finally {
    await browser.close();
  }
}
