import { setMaxListeners } from 'node:events';
import { Client, Connection } from '@temporalio/client';
import type { Section } from './checks/check';
import { checkSystem } from './checks/system';
import { Conductor } from './conductor';
import { readCalls } from './host/calls';
import { Ledger } from './host/ledger';
import { findLeftovers } from './leftovers';
import { Operator } from './operator';
import { scheduleOf, type Plan } from './schedule';
import { callsFile, logFault } from './settings';
import type { Topology } from './topology';
import { actions } from './workloads/actions';
import { Api } from './workloads/api';
import { approvals } from './workloads/approvals';
import { cancels } from './workloads/cancels';
import { chats } from './workloads/chats';
import { clarifications } from './workloads/clarifications';
import { control } from './workloads/control';
import { grants } from './workloads/grants';
import { guarded } from './workloads/guarded';
import { JournalObserver } from './workloads/journal';
import { payouts, turns } from './workloads/later';
import { limits } from './workloads/limits';
import { pauses } from './workloads/pauses';
import { repeats } from './workloads/repeats';
import { rooms } from './workloads/rooms';
import { runs } from './workloads/runs';
import { scenes } from './workloads/scenes';
import { streams } from './workloads/streams';

/** Several times what a lost task, the longest backoff between asks and a retry take together. */
const HEALING_MS = 180_000;
const PROGRESS_GAP_MS = 10_000;

/** Runs the clients through the faults, lets everything heal, and judges the result from outside. */
export async function runTrial(plan: Plan, topology: Topology, say: (line: string) => void): Promise<Section[]> {
  const { settings, members, telegram, losses } = topology;
  say('Starting Temporal, PostgreSQL, the host, two workers, two API processes and the control');
  await topology.start();

  const stopper = new AbortController();
  const stop = stopper.signal;
  setMaxListeners(0, stop);
  const temporal = new Client({ connection: Connection.lazy({ address: settings.temporal }) });
  const operator = new Operator(temporal, plan.seed, (line) => logFault(settings, line));
  const api = new Api(topology.apiUrls, plan.seed, stop);
  const world = { seed: plan.seed, api, temporal, telegram, operator, losses, stop };
  const workloads = {
    actions: actions(world),
    approvals: approvals(world),
    cancels: cancels(world),
    repeats: repeats(world),
    guarded: guarded(world, topology),
    limits: limits(world),
    pauses: pauses(world),
    grants: grants(world),
    payouts: payouts(world),
    turns: turns(world, settings),
    clarifications: clarifications(world),
    rooms: rooms(world),
    scenes: scenes(world),
    chats: chats(world),
    streams: streams(world),
    runs: runs(world),
    control: control(world),
  };

  const observer = new JournalObserver(world, topology.apiUrls);
  void observer.follow();

  const steps = scheduleOf(plan);
  const conductor = new Conductor(topology, operator, workloads, temporal);
  const { clients, playing, faults } = conductor;
  const progress = setInterval(() => {
    const done = `${clients.length - playing.size}/${steps.length - plan.faults - plan.operations} clients done, ${playing.size} under way`;
    say(`${done}, ${faults.length}/${plan.faults} faults${faults.length > 0 ? ` (last: ${faults.at(-1)})` : ''}`);
  }, PROGRESS_GAP_MS);
  await conductor.conduct(steps);
  say('The faults are over');
  await conductor.finish(HEALING_MS);
  clearInterval(progress);

  say('Checking');
  const leftovers = await findLeftovers(temporal);
  // The journal comes first, since other checks read its lists.
  const journal = await observer.judge();
  const evidence = { ledger: await new Ledger(settings.ledger).rows(), calls: readCalls(callsFile(settings)) };
  const sections = await Promise.all(Object.values(workloads).map((workload) => workload.judge(evidence)));
  stopper.abort();
  const rejections = evidence.calls.filter(({ kind }) => kind === 'rejection').length;
  return [
    ...sections,
    journal,
    checkSystem({
      faults,
      strikes: operator.strikes,
      rejections,
      redelivered: api.redelivered,
      clients,
      processes: members,
      leftovers,
    }),
  ];
}
