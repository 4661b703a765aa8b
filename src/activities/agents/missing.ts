import { activityInfo, ApplicationFailure, log } from '@temporalio/activity';
import type { ParleyConfig } from '../../config';

/* During a deploy, a worker with the old configuration can get the task of an agent that only the new workers have. */

const DEFAULT_WAIT_S = 120;

/** True, with a line in the log, while a task first scheduled at `since` should be left for another worker. */
export function shouldHandBack(
  { unknownNameWaitS = DEFAULT_WAIT_S }: ParleyConfig,
  agent: string,
  since: number,
): boolean {
  if (Date.now() - since >= unknownNameWaitS * 1000) return false;
  log.warn('This worker lacks an agent or its action, and hands its task back for another worker', { agent });
  return true;
}

/** For an activity that Temporal retries: throws for as long as its task should be left for another worker. */
export function handBack(config: ParleyConfig, agent: string): void {
  if (!shouldHandBack(config, agent, activityInfo().scheduledTimestampMs)) return;
  throw ApplicationFailure.retryable(`This worker has no agent or action named "${agent}".`, 'unknown_agent');
}
