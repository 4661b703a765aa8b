import type { StageRule } from '../approvals/policy';
import {
  changeOpenStage,
  entitlementIn,
  openStage,
  openStageOf,
  stagesThatMayNeed,
  unopenedStages,
  votersIn,
  type Approval,
} from '../approvals/stages';
import { invalid, type Refusal } from '../shared/errors';
import type { Input, Step } from '../shared/flow';
import { after, timestamp } from '../shared/time';
import type { CallerTerms } from './bodies';
import type { Action } from './resource';
import { hookCall, type ActionState, type ActionTypes, type Request, type VoteBody } from './state';
import { confirm, goodForS } from './votes';
import { expiresAt } from './waiting';
import type { ActionTask, GrantedVote, GrantSearch, PersonCheck, Remembering, Standing } from './work';

/*
 * How a grant votes. A worker finds the grants that cover an action, and checks each giver as if they had confirmed.
 * It first does so with the preview, so that an action which grants approve is shown to nobody. It does so again
 * whenever a person's vote or an escalation opens a stage. Those checks may be slow, so the workflow task that casts
 * the votes asks once more whether their grants stand.
 */

/** The giver may have left their group since a worker asked, so after this long its giver is asked instead. */
const GOOD_FOR_S = 10;

const NOT_OFFERED =
  'is not taken by this action. It needs `remember` and a database, and then has `can_remember`. Confirm without it';

export function whyNotRemembered(
  action: Action,
  { remember_s, by, operator = by, signed_in }: VoteBody,
): Refusal | undefined {
  if (remember_s === undefined) return undefined;
  // Its votes would be in the giver's name alone, so the operator could add their own.
  if (signed_in && operator !== by)
    return { code: 'forbidden', message: 'An operator may give a grant only in their own name. Confirm without it.' };
  const isTaken = action.can_remember || action.status === 'preparing';
  return isTaken ? undefined : invalid([{ path: 'remember_s', message: NOT_OFFERED }]);
}

/** What the check of a confirm's sender is to store, if they may confirm. A confirm that has gone stale makes no grant. */
export function rememberingOf(state: ActionState, request: Request, now: number): Remembering | undefined {
  if (request.decision !== 'confirm') return undefined;
  const { at, body } = request.command;
  if (body.remember_s === undefined || now > after(at, goodForS(state))) return undefined;
  return { at: Math.min(at, now), forS: body.remember_s, ownPrompt: state.caller?.prompt !== undefined };
}

export function firstStanding(policy: StageRule[] | undefined, customerId: string, authorizes: boolean): Standing {
  const [rule] = policy ?? [];
  if (!policy || !rule) return { customerId, authorizes };
  const unopened = { revision: 1, stage: 0, stages: unopenedStages(policy), addressed_to: [], amendable: false };
  return { customerId, authorizes, staged: { policy, approval: openStage(unopened, 0, rule, customerId, 0) } };
}

/** What a worker must find out before `giver`'s vote is cast. Undefined if it could not count. */
export function checkOfGiver({ customerId, authorizes, staged }: Standing, giver: string): PersonCheck | undefined {
  const check = { decision: 'confirm' as const, groups: [], allowedWithoutHook: true, expectsHook: authorizes };
  if (!staged)
    return giver === customerId || authorizes ? { ...check, allowedWithoutHook: giver === customerId } : undefined;
  const { approval, policy } = staged;
  const entitlement = entitlementIn(approval, customerId, giver);
  if (entitlement.kind === 'denied' || votersIn(approval.stages).includes(giver)) return undefined;
  const groups = entitlement.kind === 'if_member' ? entitlement.groups : [];
  return { ...check, groups, remaining: stagesThatMayNeed(approval, policy, customerId, giver) };
}

/** Where the action would stand after `giver`'s vote. Undefined if it would be approved. */
export function standingAfter(standing: Standing, giver: string): Standing | undefined {
  if (!standing.staged) return undefined;
  const { approval: before, policy } = standing.staged;
  const { votes = [], count = 1 } = openStageOf(before) ?? {};
  const voted = changeOpenStage(before, { votes: [...votes, { by: giver, at: timestamp(0) }] });
  const withApproval = (approval: Approval): Standing => ({ ...standing, staged: { policy, approval } });
  if (votes.length + 1 < count) return withApproval(voted);
  const next = policy[before.stage + 1];
  return next && withApproval(openStage(voted, before.stage + 1, next, standing.customerId, 0));
}

function standingOf({ resource: { approval, customer }, policy, settings, workerMayAuthorize }: ActionState): Standing {
  const authorizes = settings.authorizes || workerMayAuthorize === true;
  return { customerId: customer.id, authorizes, ...(approval && policy && { staged: { approval, policy } }) };
}

/** A grant never covers a repeat, an action over a limit, or an amendment. */
function mayBeGranted({ resource, phase, reset }: ActionState): boolean {
  const { can_remember, repeats, over_limit = [], approval } = resource;
  const isOrdinary = !repeats && over_limit.length === 0 && (approval?.revision ?? 1) === 1;
  return can_remember === true && isOrdinary && phase.name === 'waiting' && !reset;
}

/** Changes whenever the action opens to other people. */
function openingOf({ resource: { approval } }: ActionState): string {
  return approval ? `${approval.stage}-${openStageOf(approval)?.escalated}` : '';
}

export function searchFor(standing: Standing, caller: CallerTerms | undefined): GrantSearch {
  const callerSays = caller && { remember: caller.remember, covered_by: caller.covered_by };
  return { standing, ownPrompt: caller?.prompt !== undefined, callerSays };
}

export function grantTasks(state: ActionState): ActionTask[] {
  const { resource, settings, authorizations, grantsTriedAt, caller } = state;
  if (!mayBeGranted(state) || grantsTriedAt === openingOf(state)) return [];
  const key = `grants-${openingOf(state)}-${votersIn(resource.approval?.stages ?? []).length}-${authorizations}`;
  const search = searchFor(standingOf(state), caller);
  return [{ key, kind: 'find_grants', call: hookCall(state), timeoutS: settings.timeoutS, search }];
}

/** Casts the votes that a worker has checked. A stage that they meet at once is not announced as open. */
export function castGranted(opened: Step<ActionState>, votes: GrantedVote[], now: number): Step<ActionState> {
  let { state, events = [] } = opened;
  if (!state.resource.can_remember) return opened;
  for (const { grant_id, by, stage, checkedAt } of votes) {
    if (state.endedGrants?.includes(grant_id)) continue;
    const isInTime = now <= after(checkedAt, GOOD_FOR_S) && now <= expiresAt(state);
    const isItsStage = stage === (state.resource.approval?.stage ?? 0);
    if (!mayBeGranted(state) || !isInTime || !isItsStage || !checkOfGiver(standingOf(state), by)) break;
    const vote = {
      kind: 'command',
      name: 'confirm',
      body: { by, grant_id },
      id: grant_id,
      at: now,
      stamped: true,
    } as const;
    const cast = confirm(state, vote, now);
    const isMet = cast.state.phase.name !== 'waiting' || cast.state.resource.approval?.stage !== stage;
    events = [...events.filter(({ type }) => !isMet || type !== 'action.stage_opened'), ...(cast.events ?? [])];
    state = cast.state;
  }
  return { ...opened, state: { ...state, grantsTriedAt: openingOf(state) }, events };
}

/** The votes that these inputs would cast. */
export function grantedIn(inputs: Input<ActionTypes>[]): GrantedVote[] {
  return inputs.flatMap((input) => {
    if (input.kind === 'grants_found') return input.votes;
    return input.kind === 'prepared' && input.outcome === 'ready' ? (input.granted ?? []) : [];
  });
}

export function onGrantsFound(state: ActionState, key: string, votes: GrantedVote[], now: number): Step<ActionState> {
  return grantTasks(state)[0]?.key === key ? castGranted({ state }, votes, now) : { state };
}
