import { activityInfo, getClient, log } from '@temporalio/activity';
import { admit, claimIdOf, isOpen } from '../../client/proposals';
import { releaseClaim, takeClaim } from '../../client/shared/claims';
import type { Resources } from '../../client/shared/resources';
import type { ActionTypes } from '../../domain/actions/state';
import type { Admitted, HookCall } from '../../domain/actions/work';
import { ParleyError } from '../../domain/shared/errors';

export interface ClaimActivities {
  parleyReleaseClaim: (claim: string, owner: string, others?: string[]) => Promise<void>;
  parleyKeepClaim: (claim: string, sessionId: string, others?: string[]) => Promise<void>;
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

/** By the default rule, amended arguments have twins of their own. This keeps those away too. Throws a refusal. */
export async function claimAmended(resources: Resources<ActionTypes>, call: HookCall): Promise<string> {
  const claim = claimIdOf(resources, call, undefined);
  const claimant = { owner: callingWorkflow(), sessionId: call.sessionId, amended: true } as const;
  if (!(await takeClaim(resources, claim, claimant, isOpen))) return claim;
  throw new ParleyError({ code: 'duplicate_action', message: 'Another open action already has these arguments.' });
}

export function claimActivities(resources: () => Resources<ActionTypes>): ClaimActivities {
  return {
    async parleyReleaseClaim(claim, owner, others = []) {
      await Promise.all([claim, ...others].map((each) => releaseClaim(getClient(), each, owner)));
    },
    async parleyKeepClaim(first, sessionId, others = []) {
      for (const claim of [first, ...others]) {
        const claimant = { owner: callingWorkflow(), sessionId, ...(claim !== first && { amended: true as const }) };
        const twin = await takeClaim(resources(), claim, claimant, isOpen);
        if (twin) log.warn('An open action has a twin that holds its claim', { claim, twin: twin.resource.id });
      }
    },
  };
}
