import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { ActivityCancelledError, ActivityNotFoundError } from '@temporalio/client';
import { rest } from '../../config/deadline';
import { DEFAULT_HEARTBEAT_S } from '../../domain/subagents/agents';

/** A call that ends sooner than this is not worth a long poll. */
const WATCH_AFTER_MS = 500;
/** Temporal's `HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT`. */
const CLOSE_EVENT_ONLY = 2;

/**
 * Sends heartbeats through the client. The worker would delay its own by 80% of the heartbeat timeout, leaving only 2 s
 * to spare, and the option that changes that would affect the user's activities too.
 */
async function keepHeartbeating(
  context: Context,
  heartbeatS: number,
  abandoned: AbortController,
  done: AbortSignal,
): Promise<void> {
  // The timeout was set from another worker's configuration, which may differ during a deploy.
  const intervalMs = Math.min(heartbeatS * 1000, (context.info.heartbeatTimeoutMs ?? Infinity) / 2);
  while (await rest(intervalMs, done)) {
    // The worker also times the activity out by itself, and knows nothing of the client's heartbeats.
    context.heartbeat();
    try {
      await context.client.activity.heartbeat(context.info.taskToken);
    } catch (error) {
      // "Not found" means that the activity timed out, or its workflow closed or was reset. Other errors may be
      // temporary.
      if (error instanceof ActivityCancelledError || error instanceof ActivityNotFoundError) abandoned.abort(error);
      else context.log.debug('A heartbeat failed', { error });
    }
  }
}

/**
 * Resolves once the activity's workflow run has closed, as it does on a cancel, a Terminate or a Reset. A long poll
 * learns of that sooner than a heartbeat would, and is not billed.
 */
async function runClosed({ client, info }: Context, done: AbortSignal): Promise<void> {
  await sleep(WATCH_AFTER_MS, undefined, { signal: done });
  const request = {
    namespace: client.options.namespace,
    execution: info.workflowExecution,
    waitNewEvent: true,
    historyEventFilterType: CLOSE_EVENT_ONLY,
  };
  const poll = (): Promise<boolean> =>
    client
      .withAbortSignal(done, () => client.workflowService.getWorkflowExecutionHistory(request))
      .then(({ history }) => Boolean(history?.events?.length));
  while (!(await retryUntilAborted(poll, done))) done.throwIfAborted();
}

/**
 * Runs `work` inside an activity, with heartbeats. The signal aborts when the activity is cancelled or times out, when
 * its workflow run closes, and when a worker that is shutting down stops waiting for it.
 */
export async function withHeartbeat<T>(
  work: (signal: AbortSignal) => Promise<T>,
  heartbeatS = DEFAULT_HEARTBEAT_S,
): Promise<T> {
  const context = Context.current();
  const abandoned = new AbortController();
  const done = new AbortController();
  const cancel = (): void => abandoned.abort(context.cancellationSignal.reason);
  if (context.cancellationSignal.aborted) cancel();
  context.cancellationSignal.addEventListener('abort', cancel, { signal: done.signal });
  void keepHeartbeating(context, heartbeatS, abandoned, done.signal);
  runClosed(context, done.signal).then(
    () => abandoned.abort(),
    () => undefined,
  );
  try {
    return await work(abandoned.signal);
  } finally {
    done.abort();
  }
}

const RETRY_MS = 1000;

/** Repeats `work` until it succeeds or `signal` aborts, for an activity that Temporal must not run a second time. */
export async function retryUntilAborted<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!(await rest(RETRY_MS, signal))) throw error;
    }
  }
}
