import type { Worker } from '@temporalio/worker';
import type { SideWorkerOptions } from './service';

/** A worker tells nobody when it starts to drain, so the others look this often. */
const WATCH_MS = 100;

function drain(worker: Worker): void {
  if (worker.getState() === 'RUNNING') worker.shutdown();
}

/** A worker and the activity-only workers beside it. They stop together, and the first failure is everyone's. */
export class Crew {
  private readonly workers: Worker[] = [];
  private readonly runs: Promise<void>[] = [];
  private readonly errors: unknown[] = [];

  constructor(
    private readonly lead: Worker,
    run: Promise<void>,
    private readonly activities: object,
  ) {
    this.enlist(lead, run);
  }

  async add(options: SideWorkerOptions, until?: AbortSignal): Promise<void> {
    if (this.lead.getState() !== 'RUNNING') return;
    const { Worker } = await import('@temporalio/worker');
    const lead = this.lead.options;
    const worker = await Worker.create({
      connection: this.lead.connection,
      namespace: lead.namespace,
      identity: lead.identity,
      dataConverter: lead.dataConverter,
      interceptors: { activity: lead.interceptors.activity },
      shutdownGraceTime: lead.shutdownGraceTimeMs,
      shutdownForceTime: lead.shutdownForceTimeMs,
      activities: this.activities,
      ...options,
    });
    this.enlist(worker, worker.run());
    if (until?.aborted) drain(worker);
    until?.addEventListener('abort', () => drain(worker));
  }

  fail(error: unknown): void {
    this.errors.push(error);
    this.shutDown();
  }

  async finished(): Promise<void> {
    const watch = setInterval(() => this.lead.getState() !== 'RUNNING' && this.shutDown(), WATCH_MS);
    await Promise.all(this.runs);
    clearInterval(watch);
    if (this.errors.length > 0) throw this.errors[0];
  }

  private enlist(worker: Worker, run: Promise<void>): void {
    this.workers.push(worker);
    this.runs.push(run.catch((error: unknown) => this.fail(error)));
  }

  private shutDown(): void {
    this.workers.forEach(drain);
  }
}
