import {
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { RELEASE_SIGNAL, type Claim, type ClaimReleased, type ReleaseClaim } from '../../domain/shared/claims';
import { literal } from '../../domain/shared/markdown';

/** Stays open, and so keeps its workflow id taken, until its owner lets go. */
export async function parleyClaim({ owner }: Claim): Promise<void> {
  let released = false;
  setHandler(defineSignal<[unknown]>(RELEASE_SIGNAL), (sender) => void (released ||= sender === owner));
  setCurrentDetails(`Keeps a duplicate of ${literal(owner)} from starting. Send nothing here: end that workflow.`);
  await condition(() => released);
}

export async function releaseClaim({ claim }: ReleaseClaim): Promise<ClaimReleased> {
  await getExternalWorkflowHandle(claim)
    .signal(RELEASE_SIGNAL, workflowInfo().workflowId)
    .catch(() => undefined); // The next claimant has already cleared it.
  return { kind: 'released' };
}
