import { asyncLocalStorage } from '@temporalio/activity';
import type { Logger } from 'pino';

/**
 * Keeps the process alive through errors that a hook leaves behind. Node would end it, and Temporal would hand the same
 * hook to each restarted worker. Only the `parley` command calls this: an embedding host keeps its own handlers.
 */
export function logStrayErrors(logger: Logger): void {
  process.on('unhandledRejection', (reason) => {
    logger.error(
      { err: reason, ...currentActivity() },
      'A promise was rejected and nothing awaited it. Look for a missing `await` in your hooks. Carrying on',
    );
  });

  process.on('uncaughtException', (error) => {
    const activity = currentActivity();
    if (activity) {
      logger.error({ err: error, ...activity }, 'A timer or listener that a hook left behind threw. Carrying on');
      return;
    }
    // An exception from outside any hook may have broken the worker itself, which would then look healthy and do nothing.
    console.error(error);
    process.exit(1);
  });
}

/** The activity whose hook scheduled the code that is now running, if any. */
function currentActivity(): { activityType: string; workflowId?: string } | undefined {
  const info = asyncLocalStorage.getStore()?.info;
  return info && { activityType: info.activityType, workflowId: info.workflowExecution?.workflowId };
}
