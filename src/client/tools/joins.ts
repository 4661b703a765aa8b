import { CLAIM_WORKFLOW, type Claim } from '../../domain/shared/claims';
import type { ClientContext } from '../shared/context';
import { IF_MISSING, IF_STARTED, rpc } from '../shared/rpc';

/*
 * A call that joins an earlier turn's open proposal starts no workflow of its own, so a restart could not find it. It
 * leaves a note instead: a claim that is ended at once, whose id Temporal then keeps for the namespace's retention.
 */

const noteIdOf = (callWorkflowId: string): string => `claim_${callWorkflowId}_joined`;

export async function noteJoin(
  { temporal, taskQueue }: ClientContext,
  callWorkflowId: string,
  owner: string,
): Promise<void> {
  const start = (): Promise<unknown> =>
    temporal.workflow.start(CLAIM_WORKFLOW, {
      workflowId: noteIdOf(callWorkflowId),
      taskQueue,
      args: [{ owner } satisfies Claim],
      memo: { owner },
      startDelay: '7 days',
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      staticSummary: `Parley: a tool call that joined ${owner}`,
    });
  await rpc(temporal, start, IF_STARTED);
  await rpc(temporal, () => temporal.workflow.getHandle(noteIdOf(callWorkflowId)).terminate('Noted'), IF_MISSING);
}

/** The workflow id of the resource that a call joined, if it joined one. */
export async function findJoin({ temporal }: ClientContext, callWorkflowId: string): Promise<string | undefined> {
  const note = await rpc(temporal, () => temporal.workflow.getHandle(noteIdOf(callWorkflowId)).describe(), IF_MISSING);
  return note?.memo?.owner as string | undefined;
}
