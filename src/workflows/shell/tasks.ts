import { CancellationScope, isCancellation } from '@temporalio/workflow';
import type { Task } from '../../domain/shared/flow';

/** Keeps the work that is running in step with the work that the state asks for. */
export class Tasks<T extends Task, Report> {
  /** A task stays here after it has reported, so that it does not start again while the state still lists it. */
  private readonly started = new Map<string, CancellationScope>();
  private readonly running = new Set<T>();

  constructor(
    private readonly perform: (task: T) => Promise<Report>,
    private readonly deliver: (report: Report) => void,
  ) {}

  get underWay(): T[] {
    return [...this.running];
  }

  /** Cancels what is no longer wanted and starts what is new. While `windingDown`, slow tasks stay unstarted. */
  match(wanted: T[], windingDown: boolean): void {
    const keys = new Set(wanted.map(({ key }) => key));
    for (const [key, scope] of this.started) {
      if (keys.has(key)) continue;
      this.started.delete(key);
      scope.cancel();
    }
    for (const task of wanted) {
      if (!this.started.has(task.key) && !(windingDown && task.slow)) void this.run(task);
    }
  }

  /** A rejection here is a bug. It fails the workflow task, which Temporal retries until the code is fixed. */
  private async run(task: T): Promise<void> {
    const scope = new CancellationScope();
    this.started.set(task.key, scope);
    this.running.add(task);
    try {
      const report = await scope.run(() => this.perform(task));
      if (!scope.consideredCancelled) this.deliver(report);
    } catch (error) {
      if (!scope.consideredCancelled && !isCancellation(error)) throw new Error(`${task.key} failed`, { cause: error });
    } finally {
      this.running.delete(task);
    }
  }
}
