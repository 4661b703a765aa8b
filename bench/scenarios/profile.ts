import { setTimeout as pause } from 'node:timers/promises';
import { actionCycle, bareActionCycle, bareWaitCycle, waitCycle } from '../cycles';
import { noTarget, repeat, show, type Figure } from '../measure';
import { cpuMs } from '../processes';
import { startReceiver } from '../receiver';
import type { Rig } from '../rig';

/* Where a cycle's CPU time goes. It is read from /proc, so this needs Linux. */

const AT_ONCE = 16;
const CYCLES = 96;
/** Long enough for the list index and the journal to finish with the last cycle. */
const SETTLE_MS = 700;

export async function cpuPerCycle(
  work: string,
  pids: Record<string, number>,
  cycle: () => Promise<unknown>,
): Promise<Figure> {
  const run = () => repeat(CYCLES, AT_ONCE, cycle).then(() => pause(SETTLE_MS));
  await run();
  const before = Object.values(pids).map((pid) => cpuMs(pid));
  await run();
  const parts = Object.entries(pids).map(
    ([name, pid], index) => `${name} ${show((cpuMs(pid) - (before[index] ?? 0)) / CYCLES)}`,
  );
  return noTarget(`CPU ms: ${work}`, parts.join(', '));
}

export async function profile(rig: Rig): Promise<Figure[]> {
  if (rig.serverPid === 0) return [];
  const { env } = await startReceiver();
  const [plain, withReceiver, bareWorker] = await Promise.all([
    rig.deploy(),
    rig.deploy({ env, taskQueue: 'with-receiver', database: `${rig.database}-with-receiver` }),
    rig.startWorker('bare'),
  ]);
  const bare = { Temporal: rig.serverPid, worker: bareWorker.pid, 'in all': process.pid };
  const pidsOf = ({ processes }: typeof plain) => ({ ...bare, worker: processes.worker.pid, API: processes.api.pid });
  return [
    await cpuPerCycle('a question', pidsOf(plain), () => waitCycle(plain.api)),
    await cpuPerCycle('a bare question', bare, () => bareWaitCycle(rig.temporal)),
    await cpuPerCycle('an action', pidsOf(plain), () => actionCycle(plain.api)),
    await cpuPerCycle('an action, with one receiver', pidsOf(withReceiver), () => actionCycle(withReceiver.api)),
    await cpuPerCycle('a bare action', bare, () => bareActionCycle(rig.temporal)),
  ];
}
