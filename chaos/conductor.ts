import { setTimeout as pause } from 'node:timers/promises';
import type { SystemStory } from './checks/system';
import type { Operator } from './operator';
import { Random } from './random';
import type { Fault, Job, Step, WorkloadName } from './schedule';
import { logFault } from './settings';
import type { Topology } from './topology';
import type { Workload } from './workloads/workload';

/** Most of them are waiting out a fault or a mishap. */
const MAX_CLIENTS = 80;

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
    /** Resolves when the next client may start. */
    private readonly pace: (underWay: number) => Promise<void>,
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
    await this.pace(this.playing.size);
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
