import { Worker } from '@temporalio/worker';

type CreatorArguments = Parameters<(typeof Worker)['createWorkflowCreator']>;

/**
 * A worker that gives workflow code no time limit. For the SDK's limit, Node starts and joins a thread on each of the
 * dozen calls into the sandbox that one workflow task makes. Node can also abort when the limit strikes a process that
 * was merely frozen.
 */
export class UntimedWorker extends Worker {
  protected static override createWorkflowCreator(
    ...[bundle, options, logger]: CreatorArguments
  ): ReturnType<(typeof Worker)['createWorkflowCreator']> {
    // The SDK hands this to `vm` as it is, and has no option that leaves it unset.
    return super.createWorkflowCreator(bundle, { ...options, isolateExecutionTimeoutMs: undefined as never }, logger);
  }
}
