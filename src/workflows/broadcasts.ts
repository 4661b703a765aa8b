import { proxyActivities, setCurrentDetails, sleep, workflowInfo } from '@temporalio/workflow';
import type { SharedActivities } from '../activities/shell';
import type { Broadcast } from '../domain/shared/broadcast';

/** The caller makes the first passes itself. These catch what a slow list index showed only later. */
const PAUSES_S = [2, 10, 60, 600];

/** Sends one command to everything that matches and began before this workflow did. */
export async function parleySweep(broadcast: Broadcast): Promise<void> {
  const { workflowId, startTime } = workflowInfo();
  const { parleySweepOnce } = proxyActivities<SharedActivities>({
    startToCloseTimeout: '5m',
    summary: 'Pass over the list',
  });
  setCurrentDetails('Looks again, a few times, for anything that the list index showed late. It needs nothing.');
  for (const seconds of PAUSES_S) {
    await sleep(seconds * 1000, { summary: 'Let the list index catch up' });
    await parleySweepOnce(broadcast, { id: workflowId, at: startTime.getTime() });
  }
}
