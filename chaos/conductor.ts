import { setTimeout as pause } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { SystemStory } from './checks/system';
import type { Operator } from './operator';
import { Random } from './random';
import type { Fault, Job, Step, WorkloadName } from './schedule';
import { logFault } from './settings';
import type { Topology } from './topology';
import type { Workload } from './workloads/workload';

/** Most of them are waiting out a fault or a mishap. */
const MAX_CLIENTS = 80;
/** On a fast machine, the shortest leaves time between two faults for work to be under way. */
const GAP_MS = { shortest: 50, longest: 2000 };
/** An action makes about this many calls that queue for Temporal's database, one after another. */
const CALLS_PER_CLIENT = 10;
/** So few make no backlog, and each fault should find at least this many under way. */
const FEWEST_CLIENTS = 20;

/**
 * Waits in proportion to how slowly Temporal answers, so that a slow machine gets a longer run. With a backlog, every
 * attempt would miss its deadline, and the run would test little else.
 */
async function keepPace(temporal: Client, underWay: number): Promise<void> {
  if (underWay < FEWEST_CLIENTS) return pause(GAP_MS.shortest);
  const began = Date.now();
  const probe = () => temporal.workflow.getHandle('no such workflow').describe();
  await temporal.withDeadline(began + GAP_MS.longest / CALLS_PER_CLIENT, probe).catch(() => undefined);
  const tookMs = Date.now() - began;
  await pause(Math.max(Math.min(tookMs * CALLS_PER_CLIENT, GAP_MS.longest), GAP_MS.shortest));
}

/** Walks through a schedule, starting its clients and dealing its faults. */
export class Conductor {
  readonly faults: SystemStory['faults'] = [];
  readonly clients: SystemStory['clients'] = [];
  /** The clients that have not reached their end. */
  readonly playing = new Map<SystemStory['clients'][number], Promise<void>>();

  constructor(
    private readonly topology: Topology,
    private readonly operator: Operator,
    private readonly workloads: Record<WorkloadName, Workload>,
    private readonly temporal: Client,
  ) {}

  /** Resolves when the last step has begun, the operator has finished, and every process serves again. */
  async conduct(steps: Step[]): Promise<void> {
    for (const step of steps) {
      if (step.kind === 'operation') this.operator.perform(step);
      else await (step.kind === 'job' ? this.start(step) : this.strike(step));
    }
    await Promise.all([this.operator.idle, ...this.topology.members.map((member) => member.whole)]);
  }

  /** Gives the clients `ms` to finish. Any that has not is a violation. */
  async finish(ms: number): Promise<void> {
    await Promise.race([Promise.all(this.playing.values()), pause(ms, undefined, { ref: false })]);
    for (const client of this.playing.keys()) client.trouble = `still waiting ${ms / 1000} s after the last fault`;
    for (const [name, workload] of Object.entries(this.workloads)) {
      const failed = (error: unknown): void => void this.clients.push({ name, trouble: String(error) });
      const overdue = pause(ms, undefined, { ref: false }).then(() => Promise.reject(new Error('It never wrapped up')));
      await Promise.race([workload.wrapUp?.(), overdue]).catch(failed);
    }
  }

  private async start({ workload, index }: Job): Promise<void> {
    while (this.playing.size >= MAX_CLIENTS) await Promise.race(this.playing.values());
    const client: SystemStory['clients'][number] = { name: `${workload} ${index}` };
    this.clients.push(client);
    const played = this.workloads[workload]
      .play(index, new Random(this.topology.settings.seed, workload, index))
      .catch((error: unknown) => void (client.trouble ??= String(error)))
      .finally(() => this.playing.delete(client));
    this.playing.set(client, played);
    await keepPace(this.temporal, this.playing.size);
  }

  /** Faults overlap, but each finds its own victim serving. */
  private async strike(fault: Fault): Promise<void> {
    const { role, harm, forMs } = fault;
    const victims = this.topology.victimsOf(fault);
    await Promise.all(victims.map((victim) => victim.whole));
    for (const victim of victims) void victim.suffer(harm, forMs);
    this.faults.push(`${role} ${harm}`);
    logFault(this.topology.settings, `${harm} ${victims.map(({ name }) => name).join(' and ')} for ${forMs} ms`);
  }
}
