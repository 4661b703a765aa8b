import { setMaxListeners } from 'node:events';
import { Client, Connection } from '@temporalio/client';
import type { Section } from './checks/check';
import { checkSystem } from './checks/system';
import { Conductor } from './conductor';
import { readJournal } from './host/journal';
import { Ledger } from './host/ledger';
import { findLeftovers } from './leftovers';
import { keepPace } from './pace';
import { scheduleOf, type Plan } from './schedule';
import { journalFile } from './settings';
import type { Topology } from './topology';
import { actions } from './workloads/actions';
import { Api } from './workloads/api';
import { clarifications } from './workloads/clarifications';
import { control } from './workloads/control';
import { rooms } from './workloads/rooms';
import { runs } from './workloads/runs';
import { streams } from './workloads/streams';

/** Several times what a lost task, the longest backoff between asks and a retry take together. */
const HEALING_MS = 180_000;
const PROGRESS_GAP_MS = 10_000;

/** Runs the clients through the faults, lets everything heal, and judges the result from outside. */
export async function runTrial(plan: Plan, topology: Topology, say: (line: string) => void): Promise<Section[]> {
  const { settings, members } = topology;
  say('Starting Temporal, PostgreSQL, the host, two workers, two API processes and the control');
  await topology.start();

  const stopper = new AbortController();
  const stop = stopper.signal;
  setMaxListeners(0, stop);
  const temporal = new Client({ connection: Connection.lazy({ address: settings.temporal }) });
  const world = { seed: plan.seed, api: new Api(topology.apiUrls, stop), temporal, stop };
  const workloads = {
    actions: actions(world),
    clarifications: clarifications(world),
    rooms: rooms(world),
    streams: streams(world),
    runs: runs(world),
    control: control(world),
  };

  const steps = scheduleOf(plan);
  const conductor = new Conductor(topology, workloads, (underWay) => keepPace(temporal, underWay));
  const { clients, playing, faults } = conductor;
  const progress = setInterval(() => {
    const done = `${clients.length - playing.size}/${steps.length - plan.faults} clients done, ${playing.size} under way`;
    say(`${done}, ${faults.length}/${plan.faults} faults${faults.length > 0 ? ` (last: ${faults.at(-1)})` : ''}`);
  }, PROGRESS_GAP_MS);
  await conductor.conduct(steps);
  say('The faults are over');
  await conductor.finish(HEALING_MS);
  clearInterval(progress);

  say('Checking');
  const leftovers = await findLeftovers(temporal);
  const evidence = { ledger: await new Ledger(settings.database).rows(), journal: readJournal(journalFile(settings)) };
  const sections = await Promise.all(Object.values(workloads).map((workload) => workload.judge(evidence)));
  stopper.abort();
  return [...sections, checkSystem({ faults, clients, processes: members, leftovers })];
}
