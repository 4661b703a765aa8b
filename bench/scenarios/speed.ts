import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { freePort, isListening } from '../../src/cli/ports';
import {
  actionCycle,
  ANSWER,
  ask,
  bareActionCycle,
  bareWaitCycle,
  journalHas,
  startBareWait,
  WAIT_ROUND,
  waitCycle,
} from '../cycles';
import { costOfWork } from '../histories';
import {
  atLeast,
  atMost,
  compare,
  expectStatus,
  median,
  noTarget,
  perSecond,
  repeat,
  show,
  timed,
  type Figure,
} from '../measure';
import { Child } from '../processes';
import { startReceiver } from '../receiver';
import type { Rest } from '../rest';
import type { Rig } from '../rig';

const AT_ONCE = 16;
const ACTIONS_A_ROUND = 48;
/** Long enough for the first workflow task to end and the waiter to be parked. */
const SETTLE_MS = 80;
const MOST_WORKFLOW_TASKS = 4;

/**
 * Gives a function that runs one round and returns its rate. The clock stops only when `caughtUp` has seen every cycle
 * so far, so that Parley leaves none of its work for the other side's round.
 */
function rounds(count: number, cycle: () => Promise<unknown>, caughtUp: (cycles: number) => Promise<unknown>) {
  let cycles = 0;
  return async (): Promise<number> => {
    const ms = await timed(() => repeat(count, AT_ONCE, cycle).then(() => caughtUp((cycles += count))));
    return (count * 1000) / ms;
  };
}

const ANSWERED = '/v1/clarifications?status=answered';
const SUCCEEDED = '/v1/actions?status=succeeded';

const waitRounds = (api: Rest, cycles = WAIT_ROUND.cycles) =>
  rounds(
    cycles,
    () => waitCycle(api),
    (count) => journalHas(api, ANSWERED, count),
  );
const bareActionRound = (rig: Rig) => () => perSecond(ACTIONS_A_ROUND, AT_ONCE, () => bareActionCycle(rig.temporal));

export async function waits(rig: Rig): Promise<Figure[]> {
  const [{ api }] = await Promise.all([rig.deploy(), rig.startWorker('bare')]);
  const bareRound = () => perSecond(WAIT_ROUND.cycles, AT_ONCE, () => bareWaitCycle(rig.temporal));
  const throughput = await compare('a second', waitRounds(api), bareRound, WAIT_ROUND.warmUps);
  return [atLeast('Ask, wait, answer; 16 at once', 0.8, throughput)];
}

export async function waking(rig: Rig): Promise<Figure[]> {
  const [{ api }] = await Promise.all([rig.deploy(), rig.startWorker('bare')]);
  // The timed rounds alone are too few requests to warm Node's compiler.
  await repeat(200, AT_ONCE, () => Promise.all([waitCycle(api), bareWaitCycle(rig.temporal)]));

  const timeToWake = async (waiter: Promise<unknown>, answer: () => Promise<unknown>): Promise<number> => {
    await pause(SETTLE_MS);
    const [ms] = await Promise.all([timed(() => waiter), answer()]);
    return ms;
  };
  const wakeOurs = async (): Promise<number> => {
    const path = await ask(api);
    const waiter = api.get(`${path}?wait=60`).then((outcome) => expectStatus(outcome, 'answered'));
    return timeToWake(waiter, () => api.post(`${path}/answer`, ANSWER));
  };
  const wakeBare = async (): Promise<number> => {
    const handle = await startBareWait(rig.temporal);
    return timeToWake(handle.result(), () => handle.signal('answer', 'Small'));
  };
  const latency = await compare(
    'ms',
    async () => median(await repeat(15, 1, wakeOurs)),
    async () => median(await repeat(15, 1, wakeBare)),
    2,
  );
  return [atMost('Answer sent to waiter woken, p50', 0.45, latency)];
}

/** The mean workflow tasks of a cycle, over one more burst. */
async function tasksPerCycle(rig: Rig, taskQueue: string, cycle: () => Promise<unknown>): Promise<number> {
  const { workflowTasks } = await costOfWork(rig.temporal, taskQueue, () => repeat(AT_ONCE, AT_ONCE, cycle));
  return workflowTasks / AT_ONCE;
}

export async function actions(rig: Rig): Promise<Figure[]> {
  const [{ api }] = await Promise.all([rig.deploy(), rig.startWorker('bare')]);
  const cycle = () => actionCycle(api);
  const ourRound = rounds(ACTIONS_A_ROUND, cycle, (count) => journalHas(api, SUCCEEDED, count));
  const throughput = await compare('a second', ourRound, bareActionRound(rig));
  const [ours, bare] = await Promise.all([
    tasksPerCycle(rig, 'parley', cycle),
    tasksPerCycle(rig, 'bare', () => bareActionCycle(rig.temporal)),
  ]);
  return [
    atLeast('Propose, confirm, execute; 16 at once', 0.75, throughput),
    {
      work: "Workflow tasks for an action, with its claim's",
      measured: `${show(ours)} against ${show(bare)}`,
      target: `at most ${MOST_WORKFLOW_TASKS}`,
      met: ours <= MOST_WORKFLOW_TASKS,
    },
  ];
}

export async function receiver(rig: Rig): Promise<Figure[]> {
  const { env, heardSuccesses } = await startReceiver();
  const [{ api }] = await Promise.all([rig.deploy({ env }), rig.startWorker('bare')]);
  const cycle = () => actionCycle(api);
  const caughtUp = (count: number) => heardSuccesses(count).then(() => journalHas(api, SUCCEEDED, count));
  const throughput = await compare('a second', rounds(ACTIONS_A_ROUND, cycle, caughtUp), bareActionRound(rig));
  return [
    atLeast('Propose, confirm, execute, with one receiver', 0.6, throughput),
    noTarget('Workflow tasks for an action, with one receiver', show(await tasksPerCycle(rig, 'parley', cycle))),
  ];
}

async function startStockServer(rig: Rig): Promise<string> {
  const port = await freePort();
  const attributes = ['ParleyStatus', 'ParleySession'].flatMap((name) => ['--search-attribute', `${name}=Keyword`]);
  const flags = ['--headless', '--log-level', 'never', '-p', String(port), '-f', join(rig.folder, 'stock.db')];
  await new Child(rig.cli, ['server', 'start-dev', ...flags, ...attributes], rig.folder).printed(/Server:/);
  while (!(await isListening(port))) await pause(50);
  return `127.0.0.1:${port}`;
}

export async function dev(rig: Rig): Promise<Figure[]> {
  const [{ api }, stock] = await Promise.all([
    rig.startDev(),
    startStockServer(rig).then((address) => rig.deploy({ address })),
  ]);
  // Both sides wait for a journal, so a shorter round is as fair.
  const cycles = WAIT_ROUND.cycles / 2;
  const { text } = await compare('a second', waitRounds(api, cycles), waitRounds(stock.api, cycles), 1);
  return [noTarget('Wait cycles: `parley dev` against a stock file-backed server', text)];
}
