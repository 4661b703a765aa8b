import { activityInfo, getClient, log } from '@temporalio/activity';
import { admit, isOpen } from '../../client/proposals';
import { releaseClaim, takeClaim } from '../../client/shared/claims';
import type { Resources } from '../../client/shared/resources';
import type { ActionTypes } from '../../domain/actions/state';
import type { Admitted, HookCall } from '../../domain/actions/work';
import { ParleyError } from '../../domain/shared/errors';

export interface ClaimActivities {
  parleyReleaseClaim: (claim: string, owner: string) => Promise<void>;
  parleyKeepClaim: (claim: string, sessionId: string) => Promise<void>;
}

function callingWorkflow(): string {
  return activityInfo().workflowExecution?.workflowId ?? '';
}

/** Does for an action that an operator started what the client does for any other. Throws a refusal. */
export async function admitByHand(resources: Resources<ActionTypes>, call: HookCall): Promise<Admitted> {
  const { arguments: args, claim } = await admit(resources, call);
  const twin = await takeClaim(resources, claim, { owner: callingWorkflow(), sessionId: call.sessionId }, isOpen);
  if (twin) throw new ParleyError({ code: 'duplicate_action', message: 'The same action is already under way.' });
  return { arguments: args, claim };
}

export function claimActivities(resources: () => Resources<ActionTypes>): ClaimActivities {
  return {
    parleyReleaseClaim: (claim, owner) => releaseClaim(getClient(), claim, owner),
    async parleyKeepClaim(claim, sessionId) {
      const twin = await takeClaim(resources(), claim, { owner: callingWorkflow(), sessionId }, isOpen);
      if (twin) log.warn('An open action has a twin that holds its claim', { claim, twin: twin.resource.id });
    },
  };
}
