import { log } from '@temporalio/activity';
import type { InjectedSinks } from '@temporalio/worker';
import type { ClientContext } from '../../client/context';
import { ledgerOf } from '../../client/limits';
import { admit, claimIdOf, twinKeyOf } from '../../client/proposals';
import { releaseClaim, takeClaim } from '../../client/resources/claims';
import type { Resources } from '../../client/resources/resources';
import { claimAmongTwins, isOpen, type TwinClaimant } from '../../client/twins';
import type { ActionDefinition } from '../../config/actions';
import { withinDeadline } from '../../config/deadline';
import type { Repeat } from '../../domain/actions/resource';
import type { ActionTypes } from '../../domain/actions/state';
import type { Admitted, HookCall } from '../../domain/actions/work';
import type { Statement } from '../../domain/limits/ledger';
import type { ClaimSinks, ReleaseClaim } from '../../domain/shared/claims';
import { ParleyError } from '../../domain/shared/errors';
import { callingRun } from '../worker/service';

export interface ClaimActivities {
  parleyReleaseClaim: (claim: string, owner: string, others?: string[], spent?: Statement) => Promise<void>;
  parleyKeepClaim: (claim: string, sessionId: string, others?: string[]) => Promise<void>;
}

function claimantOf({ sessionId, customer, idempotencyKey }: HookCall): TwinClaimant {
  return { owner: callingRun().workflowId, run: idempotencyKey, sessionId, customerId: customer.id };
}

/** Does for an action that an operator started what the client does for any other. Throws a refusal. */
export async function admitByHand(
  resources: Resources<ActionTypes>,
  call: HookCall,
): Promise<{ admitted: Admitted; repeats: Repeat | null }> {
  const {
    known: _known,
    repeatWindowS,
    ...admitted
  } = await admit(resources, { ...call, ...(call.caller && { ...call.caller, executor: 'caller' }) });
  const result = await claimAmongTwins(resources, { repeatWindowS }, admitted.claim, claimantOf(call));
  if (result.kind === 'taken') return { admitted, repeats: result.repeats };
  throw new ParleyError({ code: 'duplicate_action', message: 'The same action is already under way.' });
}

/** Looks again before a policy approves: whoever took the proposal may have had another clock or window. */
export async function findRepeat(
  resources: Resources<ActionTypes>,
  action: ActionDefinition,
  call: HookCall,
): Promise<Repeat | null> {
  if (action.repeatWindowS === 0) return null;
  const claim = claimIdOf(resources, call, await twinKeyOf(action, call.customer, call.arguments));
  const result = await claimAmongTwins(resources, action, claim, claimantOf(call));
  return result.kind === 'taken' ? result.repeats : null;
}

/** By the default rule, amended arguments have twins of their own. This keeps those away too. Throws a refusal. */
export async function claimAmended(
  resources: Resources<ActionTypes>,
  action: ActionDefinition,
  call: HookCall,
): Promise<{ claim: string; repeats: Repeat | null }> {
  const claim = claimIdOf(resources, call, undefined);
  const result = await claimAmongTwins(resources, action, claim, { ...claimantOf(call), amended: true });
  if (result.kind === 'taken') return { claim, repeats: result.repeats };
  throw new ParleyError({ code: 'duplicate_action', message: 'Another open action already has these arguments.' });
}

/** Half of a workflow task's timeout, since the task waits for the release. */
const RELEASE_MS = 5000;

async function release(context: ClientContext, owner: string, task: Omit<ReleaseClaim, 'key' | 'kind'>): Promise<void> {
  const { claim, others = [], spent } = task;
  if (spent)
    ledgerOf(context)
      .post(spent, { lingers: true })
      .catch(() => undefined);
  const releaseAll = () => Promise.all([claim, ...others].map((each) => releaseClaim(context.temporal, each, owner)));
  await withinDeadline(Date.now() + RELEASE_MS, releaseAll).catch(() => undefined);
}

export function claimSinks(context: () => ClientContext): InjectedSinks<ClaimSinks> {
  return { parleyClaims: { release: { fn: ({ workflowId }, task) => release(context(), workflowId, task) } } };
}

export function claimActivities(resources: () => Resources<ActionTypes>): ClaimActivities {
  return {
    parleyReleaseClaim: (claim, owner, others, spent) => release(resources().context, owner, { claim, others, spent }),
    async parleyKeepClaim(first, sessionId, others = []) {
      for (const claim of [first, ...others]) {
        const claimant = {
          owner: callingRun().workflowId,
          sessionId,
          ...(claim !== first && { amended: true as const }),
        };
        const twin = await takeClaim(resources(), claim, claimant, isOpen);
        if (twin) log.warn('An open action has a twin that holds its claim', { claim, twin: twin.resource.id });
      }
    },
  };
}
