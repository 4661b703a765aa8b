import { CUSTOMER } from '../approvals/names';
import type { StageRule } from '../approvals/policy';
import { unopenedStages } from '../approvals/stages';
import { accept, refuse, type Command } from '../shared/commands';
import type { Step } from '../shared/flow';
import { after, timestamp } from '../shared/time';
import type { CancelAction } from './bodies';
import { beginRound } from './execution';
import { castGranted } from './granting';
import { withCharges } from './limits';
import { whyStaleAttempt } from './recovery';
import type { Action } from './resource';
import { beginForProposer } from './runner';
import { end, enter, update, type ActionState } from './state';
import { expiresAt, openNextStage, whyTooLate } from './waiting';
import type { Preparation } from './work';

/* From the proposal to the prompt, and taking a proposal back. */

function awaitConfirmation(state: ActionState, now: number): ActionState {
  return enter(state, 'awaiting_confirmation', { name: 'waiting' }, now);
}

/** An approval that no worker acted on in time goes stale, as a person's does. */
function approveByPolicy(state: ActionState, now: number): ActionState {
  const { createdAt, settings } = state;
  if (now > after(createdAt, settings.confirmTtlS)) return end(state, 'expired', now);
  return beginForProposer(beginRound(state, createdAt, now, { via: 'policy' }), now);
}

/** A policy never approves a repeat: where it would ask nobody, the customer is asked. */
function stagesFor({ resource, settings }: ActionState, policy: StageRule[]): StageRule[] {
  if (policy.length > 0 || !resource.repeats) return policy;
  return [{ by: [CUSTOMER], count: 1, timeoutS: settings.confirmTtlS, remindAfterS: [] }];
}

export function onPreview(before: ActionState, preparation: Preparation, now: number): Step<ActionState> {
  const { admitted } = preparation;
  let state = withCharges(before, preparation.charged);
  if (admitted) {
    const validated = { arguments: admitted.arguments, proposed_arguments: admitted.arguments };
    state = { ...update(state, validated), claim: admitted.claim };
  }
  if (preparation.outcome !== 'ready') {
    const { outcome, message, why } = preparation;
    return { state: end(state, outcome, now, { message, details: { cause: why } }) };
  }

  const { prompt, binding, repeats, amendable = false, granted, pause = state.pause } = preparation;
  // A hook that the API knew of counts even if this worker is older than that.
  const authorizes = preparation.settings.authorizes || state.settings.authorizes;
  state = { ...state, binding, pause, settings: { ...preparation.settings, authorizes } };
  state = update(state, {
    prompt,
    ...(repeats && { repeats }),
    ...(authorizes && { custom_authorization: true }),
    ...(granted && { can_remember: true }),
  });
  const policy = preparation.policy && stagesFor(state, preparation.policy);
  if (!policy) {
    const asking = awaitConfirmation(update(state, { expires_at: timestamp(expiresAt(state)) }), now);
    return castGranted({ state: asking }, granted ?? [], now);
  }

  const approval = { revision: 1, stage: 0, stages: unopenedStages(policy), addressed_to: [], amendable };
  state = { ...update(state, { approval }), policy };
  if (policy.length === 0) return { state: approveByPolicy(state, now) };
  return castGranted(openNextStage(awaitConfirmation(state, now), 0, state.createdAt), granted ?? [], now);
}

/** Opens as `executing` an action that its creator has granted. A creator's slow clock does not shorten the lease. */
export function openGranted(proposed: ActionState, prompt: string, startedAt: number): ActionState {
  const { settings, createdAt } = proposed;
  const { state } = onPreview(proposed, { outcome: 'ready', prompt, binding: null, policy: [], settings }, createdAt);
  const { phase } = state;
  if (phase.name !== 'leased') return state;
  return { ...state, phase: { ...phase, until: phase.until + Math.max(startedAt - createdAt, 0) } };
}

/** Undoes `openGranted`, so that every action's first event is `action.preparing`. */
export function asProposed(first: Action): Action | undefined {
  if (first.status === 'preparing') return undefined;
  const unbegun = { prompt: null, approval: null, attempts: 0, runner: null, lease_expires_at: null };
  return { ...first, ...unbegun, status: 'preparing', timeline: first.timeline.slice(0, 1) };
}

export function withdraw(state: ActionState, command: Command<string, CancelAction>, now: number): Step<ActionState> {
  const tooLate = state.resource.status === 'approved' ? undefined : whyTooLate(state, command);
  const refusal = whyStaleAttempt(state.resource, command.body) ?? tooLate;
  if (refusal) return { state, verdicts: [refuse(command, refusal)] };
  const { by, operator, reason } = command.body;
  return { state: end(state, 'cancelled', now, { details: { by, operator, reason } }), verdicts: [accept(command)] };
}
