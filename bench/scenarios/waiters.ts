import { setTimeout as pause } from 'node:timers/promises';
import { ANSWER, ask, waitCycle } from '../cycles';
import { atMost, expectStatus, growth, median, repeat, show, timed, type Figure } from '../measure';
import type { Rest } from '../rest';
import type { Rig } from '../rig';

const WAITERS = 10_000;
const SAMPLES = 40;
const THROUGH_ANOTHER_MS = 300;
/** Between two answers, so that each finds the processes at rest. */
const REST_MS = 150;

interface Waiter {
  path: string;
  woken: Promise<void>;
}

/** Waits as an agent does: it asks again each time that a wait runs out. */
async function park(api: Rest): Promise<Waiter> {
  const path = await ask(api);
  const wait = async (): Promise<void> => {
    const outcome = await api.get(`${path}?wait=60`);
    return outcome.status === 'pending' ? wait() : expectStatus(outcome, 'answered');
  };
  const woken = wait();
  // Most are still waiting when their API is stopped.
  woken.catch(() => undefined);
  return { path, woken };
}

async function timeToWake(through: Rest, waiters: Waiter[]): Promise<number> {
  const times = [];
  for (const { path, woken } of waiters) {
    await pause(REST_MS);
    const [ms] = await Promise.all([timed(() => woken), through.post(`${path}/answer`, ANSWER)]);
    times.push(ms);
  }
  return median(times);
}

export async function waiters(rig: Rig): Promise<Figure[]> {
  const [{ api }, other] = await Promise.all([rig.deploy(), rig.startApi()]);
  await repeat(200, 16, (index) => waitCycle(index % 2 ? api : other.api));
  const alone = median(await repeat(SAMPLES, 1, async () => timeToWake(api, [await park(api)])));

  const crowd = await repeat(WAITERS, 16, () => park(api));
  await rig.workerCaughtUp();
  const sample = (offset: number): Waiter[] => crowd.filter((_waiter, index) => index % (WAITERS / SAMPLES) === offset);
  const among = await timeToWake(api, sample(0));
  const throughAnother = await timeToWake(other.api, sample(1));
  return [
    atMost('Time to wake among 10,000 waiters, against alone, p50', 3, growth(among, alone, 'ms')),
    {
      work: 'The same, answered through another API process',
      measured: `${show(throughAnother)} ms`,
      target: `under ${THROUGH_ANOTHER_MS} ms`,
      met: throughAnother < THROUGH_ANOTHER_MS,
    },
  ];
}
