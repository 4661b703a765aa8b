import type { Entitlement } from '../approvals/names';
import { entitlementIn, isSecondVote, openStageOf, stagesThatMayNeed } from '../approvals/stages';
import { refuse } from '../shared/commands';
import { notActive, type Refusal } from '../shared/errors';
import type { Step } from '../shared/flow';
import { oneLine } from '../shared/text';
import { rememberingOf, whyNotRemembered } from './granting';
import type { Action } from './resource';
import { addToTimeline, LONG_TIMELINE, type ActionState, type Request } from './state';
import { confirm, decline } from './votes';
import { escalateIfDue, whyTooLate } from './waiting';
import type { Authorization, PersonCheck } from './work';

/* Whether a person may confirm, decline or amend. What the rules cannot tell by themselves, the host is asked. */

/** Each amendment stores the arguments in the history several times. */
const MAX_REVISIONS = 20;

/** A decline that names no revision is about the action as a whole, and so is never stale. */
export function whyStaleRevision(
  { approval }: Action,
  decision: Request['decision'],
  named: number | undefined,
): Refusal | undefined {
  const current = approval?.revision ?? 1;
  const seen = named ?? (decision === 'decline' ? current : 1);
  if (seen === current) return undefined;
  const message = `This was meant for revision ${seen}, but the action is at revision ${current}. Read it again, and send that revision.`;
  return { code: 'stale', message };
}

function whyNotAmendable({ approval }: Action): Refusal | undefined {
  if (!approval?.amendable) {
    return { code: 'forbidden', message: 'This action cannot be amended. Decline it, and propose another.' };
  }
  const message = `This action has had ${MAX_REVISIONS} revisions, which is the limit. Decline it, and propose another.`;
  return approval.revision >= MAX_REVISIONS ? { code: 'forbidden', message } : undefined;
}

function whySecondVote({ approval }: Action, { command, decision }: Request): Refusal | undefined {
  const message =
    'An operator counts once in an action, under whatever name. Somebody else must give this confirmation.';
  const isSecond = decision === 'confirm' && approval && isSecondVote(approval, command.body);
  return isSecond ? { code: 'not_authorized', message } : undefined;
}

function whyRefused(state: ActionState, request: Request): Refusal | undefined {
  const { command, decision } = request;
  if (state.phase.name === 'preparing') return notActive('This action has no prompt yet. Wait for it.');
  return (
    whyTooLate(state, command) ??
    (decision === 'amend' ? whyNotAmendable(state.resource) : whyNotRemembered(state.resource, command.body)) ??
    whyStaleRevision(state.resource, decision, command.body.revision) ??
    whySecondVote(state.resource, request)
  );
}

function entitlementOf({ approval, customer }: Action, subject: string): Entitlement {
  if (approval) return entitlementIn(approval, customer.id, subject);
  return { kind: subject === customer.id ? 'allowed' : 'denied' };
}

/** Changes whenever a refused request could fare differently. */
function approvalPosition({ approval }: Action): string {
  return approval ? `${approval.revision}/${approval.stage}/${openStageOf(approval)?.escalated}` : '';
}

/** Refuses a request that the host may have been asked about. */
export function refuseRequest(
  state: ActionState,
  { command }: Request,
  refusal: Refusal,
  now: number,
): Step<ActionState> {
  const lastRefusal = { commandId: command.id, at: now, standing: approvalPosition(state.resource), refusal };
  const asked = state.phase.name === 'authorizing' && state.policy !== undefined;
  return {
    state: { ...state, phase: { name: 'waiting' }, ...(asked && { lastRefusal }) },
    verdicts: [refuse(command, refusal)],
  };
}

/** A repeat sent while the host was being asked shares the original's refusal, or its sender might never get one. */
function refusalOfOriginal({ lastRefusal, resource }: ActionState, { command }: Request): Refusal | undefined {
  const isRepeat = lastRefusal?.commandId === command.id && command.at <= lastRefusal.at;
  return isRepeat && lastRefusal.standing === approvalPosition(resource) ? lastRefusal.refusal : undefined;
}

function checkPerson(state: ActionState, request: Request, now: number): Step<ActionState> {
  const { resource, settings, policy } = state;
  const { by } = request.command.body;
  const entitlement = entitlementOf(resource, by);
  // With a policy the hook can only narrow who may decide. Without one, the hook alone decides.
  const hookHasSay =
    (settings.authorizes || state.workerMayAuthorize) && !(resource.approval && entitlement.kind === 'denied');
  const needsReview = request.decision === 'amend' && entitlement.kind === 'allowed';
  const mayCount = request.decision === 'confirm' && entitlement.kind !== 'denied';
  const remaining =
    mayCount && resource.approval && policy && stagesThatMayNeed(resource.approval, policy, resource.customer.id, by);
  const remember = (mayCount || hookHasSay) && rememberingOf(state, request, now);
  if (entitlement.kind !== 'if_member' && !hookHasSay && !needsReview && !remaining && !remember) {
    return onAuthorization(state, request, { outcome: entitlement.kind }, now);
  }
  const check: PersonCheck = {
    decision: request.decision,
    groups: entitlement.kind === 'if_member' ? entitlement.groups : [],
    allowedWithoutHook: entitlement.kind !== 'denied',
    expectsHook: settings.authorizes,
    ...(remaining && { remaining }),
    ...(remember && { remember }),
  };
  const phase = { name: 'authorizing', ...request, check } as const;
  return { state: { ...state, phase, authorizations: state.authorizations + 1 } };
}

export function onRequest(state: ActionState, request: Request, now: number): Step<ActionState> {
  const { command } = request;
  const objection = whyRefused(state, request);
  if (objection) return { state, verdicts: [refuse(command, objection)] };

  // Commands are decided before alarms, so one received after the escalation was due must bring it about.
  const due = escalateIfDue(state, Math.min(command.at, now), now);
  const known = refusalOfOriginal(due.state, request);
  if (known) return { ...due, verdicts: [refuse(command, known)] };
  const checked = checkPerson(due.state, request, now);
  return { ...checked, events: [...(due.events ?? []), ...(checked.events ?? [])] };
}

export function onAuthorization(
  state: ActionState,
  request: Request,
  { outcome, message }: Authorization,
  now: number,
): Step<ActionState> {
  const hostMessage = oneLine(message ?? '', 1000);
  const { by, operator } = request.command.body;
  const noted = (event: 'denied' | 'unchecked'): ActionState =>
    state.resource.timeline.length < LONG_TIMELINE ? addToTimeline(state, event, now, { by, operator }) : state;
  if (outcome === 'failed') {
    const explanation = hostMessage || 'The check of who may respond failed. Try again.';
    // Its sender may have had a 202, and whoever votes next should see that somebody was not heard.
    const after = state.resource.approval ? noted('unchecked') : state;
    return refuseRequest(after, request, { code: 'unavailable', message: explanation }, now);
  }
  if (outcome === 'denied' || request.decision === 'amend') {
    const reason = hostMessage || `This person may not ${request.decision} this action.`;
    return refuseRequest(noted('denied'), request, { code: 'not_authorized', message: reason }, now);
  }
  const waiting: ActionState = { ...state, phase: { name: 'waiting' } };
  return (request.decision === 'confirm' ? confirm : decline)(waiting, request.command, now);
}
