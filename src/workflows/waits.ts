import { ActivityFailure, isCancellation, proxyActivities, sleep, workflowInfo } from '@temporalio/workflow';
import type { RequestActivities } from '../activities/agents/requests';
import type { WaitReport, WaitTask } from '../domain/subagents/waits';

/** Retries without limit, and often enough to notice soon that the database or another worker is back. */
export const RETRY = { initialInterval: '200ms', maximumInterval: '5s' } as const;

/**
 * Calls an activity that is safe to repeat. A Reset fails a started activity despite its retries, so it is called
 * again.
 */
export async function retryAfterReset<Result>(call: () => Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
      await sleep('1s');
    }
  }
}

/** Creates or reads what a paused agent waits for, in a room or a run. */
export async function followRequest({ key, input }: WaitTask): Promise<WaitReport> {
  const summary =
    'request' in input ? "Make the agent's request" : `${input.withdraw ? 'Withdraw' : 'Read'} ${input.id}`;
  const { parleyFollowRequest } = proxyActivities<RequestActivities>({
    summary,
    startToCloseTimeout: '15s',
    retry: RETRY,
  });
  return {
    kind: 'waited',
    key,
    result: await retryAfterReset(() => parleyFollowRequest(input, workflowInfo().firstExecutionRunId)),
  };
}
