import {
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  proxyLocalActivities,
  proxySinks,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { ClaimActivities } from '../activities/actions/claims';
import {
  RELEASE_SIGNAL,
  type Claim,
  type ClaimReleased,
  type ClaimSinks,
  type ReleaseClaim,
} from '../domain/shared/claims';
import { literal } from '../domain/shared/markdown';
import { ignoreUnreadableSignals } from './shell/define';

/** Stays open until its owner releases it. It starts after a long delay, so most claims end without ever running this. */
export async function parleyClaim({ owner }: Claim): Promise<void> {
  ignoreUnreadableSignals();
  let released = false;
  setHandler(defineSignal<[unknown]>(RELEASE_SIGNAL), (sender) => void (released ||= sender === owner));
  setCurrentDetails(`Keeps a duplicate of ${literal(owner)} from starting. Send nothing here: end that workflow.`);
  await condition(() => released);
}

/** A release only tidies up, so its failure is ignored. Histories of 0.1.0 have the `signal`, and 0.2.0's the `activity`. */
export async function releaseClaim(task: ReleaseClaim, by: 'sink' | 'activity' | 'signal'): Promise<ClaimReleased> {
  const { workflowId, unsafe } = workflowInfo();
  if (by === 'sink') {
    if (!unsafe.isReplaying) proxySinks<ClaimSinks>().parleyClaims.release(task);
    return { kind: 'released' };
  }
  const { claim, others = [], spent } = task;
  const options = { summary: 'Release the claim', startToCloseTimeout: '5s', retry: { maximumAttempts: 1 } } as const;
  const release =
    by === 'signal'
      ? getExternalWorkflowHandle(claim).signal(RELEASE_SIGNAL, workflowId)
      : proxyLocalActivities<ClaimActivities>(options).parleyReleaseClaim(claim, workflowId, others, spent);
  await release.catch(() => undefined);
  return { kind: 'released' };
}
