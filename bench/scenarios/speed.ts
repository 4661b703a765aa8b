import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { freePort, isListening } from '../../src/cli/ports';
import { actionCycle, ANSWER, ask, bareActionCycle, bareWaitCycle, startBare, waitCycle } from '../cycles';
import { atLeast, atMost, compare, median, perSecond, repeat, timed, type Figure } from '../measure';
import { Child } from '../processes';
import { Rest } from '../rest';
import type { Rig } from '../rig';

const AT_ONCE = 16;
/** Long enough for the first workflow task to end and the waiter to be parked. */
const SETTLE_MS = 80;

export async function waits(rig: Rig): Promise<Figure[]> {
  const [{ api }] = await Promise.all([rig.deploy(), rig.startWorker('bare')]);
  const throughput = await compare(
    'a second',
    () => perSecond(160, AT_ONCE, () => waitCycle(api)),
    () => perSecond(160, AT_ONCE, () => bareWaitCycle(rig.temporal)),
  );

  const waking = async (waiter: Promise<unknown>, answer: () => Promise<unknown>): Promise<number> => {
    await pause(SETTLE_MS);
    const [ms] = await Promise.all([timed(() => waiter), answer()]);
    return ms;
  };
  const wakeOurs = async (): Promise<number> => {
    const path = await ask(api);
    return waking(api.get(`${path}?wait=60`), () => api.post(`${path}/answer`, ANSWER));
  };
  const wakeBare = async (): Promise<number> => {
    const handle = await startBare(rig.temporal, 'bareWait');
    return waking(handle.result(), () => handle.signal('answer', 'Small'));
  };
  const latency = await compare(
    'ms',
    async () => median(await repeat(15, 1, wakeOurs)),
    async () => median(await repeat(15, 1, wakeBare)),
  );
  return [
    atLeast('Ask, wait, answer; 16 at once', 0.7, throughput),
    atMost('Answer sent to waiter woken, p50', 1.25, latency),
  ];
}

export async function actions(rig: Rig): Promise<Figure[]> {
  const [{ api }] = await Promise.all([rig.deploy(), rig.startWorker('bare')]);
  const throughput = await compare(
    'a second',
    () => perSecond(64, AT_ONCE, () => actionCycle(api)),
    () => perSecond(64, AT_ONCE, () => bareActionCycle(rig.temporal)),
  );
  return [atLeast('Propose, confirm, execute; 16 at once', 0.5, throughput)];
}

async function startStockServer(rig: Rig): Promise<string> {
  const port = await freePort();
  const attributes = ['ParleyStatus', 'ParleySession'].flatMap((name) => ['--search-attribute', `${name}=Keyword`]);
  const file = join(rig.folder, 'stock.db');
  const args = [
    'server',
    'start-dev',
    '--headless',
    '--log-level',
    'never',
    '-p',
    String(port),
    '-f',
    file,
    ...attributes,
  ];
  await new Child(rig.cli, args, rig.folder).printed(/Server:/);
  while (!(await isListening(port))) await pause(50);
  return `127.0.0.1:${port}`;
}

export async function dev(rig: Rig): Promise<Figure[]> {
  const ports = ['--port', '--temporal-port', '--ui-port'].flatMap((flag) => [flag, '0']);
  const [, url = ''] = await rig.parley(['dev', ...ports]).printed(/^ +API +(http\S+)/);
  const tuned = new Rest(url);
  const stock = (await rig.deploy(await startStockServer(rig))).api;
  const throughput = await compare(
    'a second',
    () => perSecond(160, AT_ONCE, () => waitCycle(tuned)),
    () => perSecond(160, AT_ONCE, () => waitCycle(stock)),
  );
  return [atLeast('Wait cycles: `parley dev` against a stock file-backed server', 1.8, throughput)];
}
