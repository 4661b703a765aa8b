import {
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  proxyLocalActivities,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { ClaimActivities } from '../activities/actions/claims';
import { RELEASE_SIGNAL, type Claim, type ClaimReleased, type ReleaseClaim } from '../domain/shared/claims';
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

/** A release only tidies up, so its failure is ignored. `bySignal` replays the way of 0.1.0. */
export async function releaseClaim(
  { claim, others = [], spent }: ReleaseClaim,
  { bySignal }: { bySignal: boolean },
): Promise<ClaimReleased> {
  const { workflowId } = workflowInfo();
  const options = { summary: 'Release the claim', startToCloseTimeout: '5s', retry: { maximumAttempts: 1 } } as const;
  const release = bySignal
    ? getExternalWorkflowHandle(claim).signal(RELEASE_SIGNAL, workflowId)
    : proxyLocalActivities<ClaimActivities>(options).parleyReleaseClaim(claim, workflowId, others, spent);
  await release.catch(() => undefined);
  return { kind: 'released' };
}
