import {
  ActivityFailure,
  isCancellation,
  proxyActivities,
  TimeoutFailure,
  workflowInfo,
  type ActivityInterfaceFor,
  type ActivityOptions,
} from '@temporalio/workflow';
import { causeOf } from '../../domain/shared/failures';

export type Attempt<Result> =
  | { kind: 'returned'; value: Result }
  /** No worker took it up within `scheduleToStartTimeout`, so it provably did nothing. */
  | { kind: 'unreached' }
  /** It timed out, threw, or its worker went silent. It may have had its effect, and may still be running. */
  | { kind: 'lost'; timeout?: 'START_TO_CLOSE' | 'HEARTBEAT'; cause: string };

/**
 * Calls an activity that has effects, with Temporal's retries off. Pass the activity `originRunId`: Reset runs an
 * activity again in spite of this, and the activity must ask `wasReset(originRunId)` before it does anything.
 */
export async function once<A, Result>(
  options: Omit<ActivityOptions, 'retry' | 'scheduleToCloseTimeout'>,
  call: (activities: ActivityInterfaceFor<A>, originRunId: string) => Promise<Result>,
): Promise<Attempt<Result>> {
  const activities = proxyActivities<A>({ ...options, retry: { maximumAttempts: 1 } });
  try {
    return { kind: 'returned', value: await call(activities, workflowInfo().originalExecutionRunId) };
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    const timeout = error.cause instanceof TimeoutFailure ? error.cause.timeoutType : undefined;
    if (timeout === 'SCHEDULE_TO_START') return { kind: 'unreached' };
    const cause = causeOf(error.cause);
    return { kind: 'lost', cause, ...((timeout === 'START_TO_CLOSE' || timeout === 'HEARTBEAT') && { timeout }) };
  }
}
