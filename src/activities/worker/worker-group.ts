import type { Worker } from '@temporalio/worker';
import type { SideWorkerOptions } from './service';

/** A worker has no event for the start of its shutdown, so its state is polled this often. */
const WATCH_MS = 100;

function drain(worker: Worker): void {
  if (worker.getState() === 'RUNNING') worker.shutdown();
}

/** A worker and the activity-only workers beside it. They stop together, and a failure of one stops them all. */
export class WorkerGroup {
  private readonly workers: Worker[] = [];
  private readonly runs: Promise<void>[] = [];
  private readonly errors: unknown[] = [];

  constructor(
    private readonly main: Worker,
    run: Promise<void>,
    private readonly activities: object,
  ) {
    this.track(main, run);
  }

  async add(options: SideWorkerOptions, until?: AbortSignal): Promise<void> {
    if (this.main.getState() !== 'RUNNING') return;
    const { Worker } = await import('@temporalio/worker');
    const main = this.main.options;
    const worker = await Worker.create({
      connection: this.main.connection,
      namespace: main.namespace,
      identity: main.identity,
      dataConverter: main.dataConverter,
      interceptors: { activity: main.interceptors.activity, client: main.interceptors.client },
      shutdownGraceTime: main.shutdownGraceTimeMs,
      shutdownForceTime: main.shutdownForceTimeMs,
      activities: this.activities,
      ...options,
    });
    this.track(worker, worker.run());
    if (until?.aborted) drain(worker);
    until?.addEventListener('abort', () => drain(worker));
  }

  fail(error: unknown): void {
    this.errors.push(error);
    this.shutDown();
  }

  async finished(): Promise<void> {
    const watch = setInterval(() => this.main.getState() !== 'RUNNING' && this.shutDown(), WATCH_MS);
    await Promise.all(this.runs);
    clearInterval(watch);
    if (this.errors.length > 0) throw this.errors[0];
  }

  private track(worker: Worker, run: Promise<void>): void {
    this.workers.push(worker);
    this.runs.push(run.catch((error: unknown) => this.fail(error)));
  }

  private shutDown(): void {
    this.workers.forEach(drain);
  }
}
