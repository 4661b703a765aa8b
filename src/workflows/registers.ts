import { condition, defineSignal, proxyActivities, setHandler, workflowInfo } from '@temporalio/workflow';
import type { StateActivities } from '../activities/connectors';
import { CHANNEL_STATE_ACTIVITY, UNLISTED_FOR, UNLISTED_SIGNAL } from '../domain/shared/registers';
import { ignoreUnreadableSignals } from './shell/define';

/**
 * Holds a channel's latest report as the heartbeat of an activity that never completes, since heartbeats add nothing
 * to a history. It ends a day after the last report.
 */
export async function parleyChannelState(): Promise<void> {
  await proxyActivities<StateActivities>({
    activityId: CHANNEL_STATE_ACTIVITY,
    summary: "Hold the channel's state",
    startToCloseTimeout: '3650 days',
    heartbeatTimeout: '1 day',
    retry: { maximumAttempts: 1 },
  })
    .parleyHoldState()
    .catch(() => undefined);
}

/** A link is this workflow's memo. Its start is delayed until the link expires, so it is open for just that long. */
export async function parleyLink(): Promise<void> {}

/** A mark is this workflow's start time. Its start is delayed for as long as the mark must last. */
export async function parleyMark(): Promise<void> {}

/** Its history is the list. It stays open until its session has been quiet for a while, or that history is long. */
export async function parleyUnlisted(): Promise<void> {
  ignoreUnreadableSignals();
  let heard = false;
  setHandler(defineSignal(UNLISTED_SIGNAL), () => void (heard = true));
  while (!workflowInfo().continueAsNewSuggested && (await condition(() => heard, UNLISTED_FOR))) heard = false;
}
