import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { ActivityCancelledError, ActivityNotFoundError } from '@temporalio/client';

/** Also the longest that a cancellation waits to be noticed. */
const INTERVAL_MS = 1000;

/**
 * Heartbeats go through the client because the worker holds its own back for 80% of the heartbeat timeout. That would
 * delay a cancellation by 8 s and leave 2 s to spare, and the option that changes it governs the user's activities too.
 */
async function beat(context: Context, unwanted: AbortController, done: AbortSignal): Promise<void> {
  while (await sleep(INTERVAL_MS, true, { signal: done }).catch(() => false)) {
    // The worker also times the activity out by itself, and knows nothing of the client's heartbeats.
    context.heartbeat();
    try {
      await context.client.activity.heartbeat(context.info.taskToken);
    } catch (error) {
      // Not found: it has timed out, or its workflow has closed or been reset. Any other error may pass.
      if (error instanceof ActivityCancelledError || error instanceof ActivityNotFoundError) unwanted.abort(error);
      else context.log.debug('A heartbeat failed', { error });
    }
  }
}

/**
 * Runs `work` inside an activity, heartbeating. Its signal aborts when the activity is cancelled, when nobody waits
 * for it any more, and when the worker's time to drain is up.
 */
export async function withHeartbeat<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const context = Context.current();
  const unwanted = new AbortController();
  const done = new AbortController();
  const cancel = (): void => unwanted.abort(context.cancellationSignal.reason);
  if (context.cancellationSignal.aborted) cancel();
  context.cancellationSignal.addEventListener('abort', cancel, { signal: done.signal });
  void beat(context, unwanted, done.signal);
  try {
    return await work(unwanted.signal);
  } finally {
    done.abort();
  }
}
