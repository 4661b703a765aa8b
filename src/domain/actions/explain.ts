import { audienceOf } from '../approvals/audience';
import { usersIn } from '../approvals/names';
import { openStageOf, type Approval } from '../approvals/stages';
import { literal, signalHint } from '../shared/markdown';
import { timestamp } from '../shared/time';
import { workflowIdOf } from './later';
import { explainHold } from './holding';
import { explainOverages } from './limits';
import { isApprovedByPolicy } from './resource';
import { hookCall, type ActionState } from './state';

function resolveHints({ resource }: ActionState): string[] {
  const operator = { attempt: resource.attempts, by: 'YOUR_NAME' };
  return [
    `Look in the host's system for ${resource.ref ? `${literal(resource.ref)} or ` : ''}the idempotency key ${literal(resource.idempotency_key)}, then:\n`,
    signalHint('If it happened', 'resolve', { outcome: 'applied', ...operator }),
    signalHint('If it did not, and no longer can', 'resolve', { outcome: 'not_applied', ...operator }),
    signalHint('If it never will', 'resolve', { outcome: 'refused', ...operator }),
    signalHint('If only some of it did', 'resolve', { outcome: 'errored', message: 'WHAT_STANDS', ...operator }),
  ];
}

function stageHints({ resource }: ActionState, approval: Approval): string[] {
  const { revision, stage, stages, amendable } = approval;
  const { votes = [], count = 1, escalated, escalates_at, escalates_to = [] } = openStageOf(approval) ?? {};
  const { waitingFor } = audienceOf(resource);
  const anyOf = (names: string[]): string => names.map((name) => literal(name)).join(' or ');
  const vote = { by: usersIn(waitingFor)[0] ?? 'THEIR_ID', revision, operator: 'YOUR_NAME' };
  return [
    `Stage ${stage + 1} of ${stages.length} has ${votes.length} of ${count} confirmations.`,
    ...(escalates_at && !escalated ? [`From ${escalates_at}, ${anyOf(escalates_to)} may decide too.`] : []),
    `Waiting until ${resource.expires_at} for ${anyOf(waitingFor)} to confirm: ${literal(resource.prompt ?? '', 1000)}\n`,
    signalHint('Confirm for one of them', 'confirm', vote),
    signalHint('Decline for one of them', 'decline', vote),
    ...(amendable ? [signalHint('Change the arguments', 'amend', { arguments: {}, ...vote })] : []),
    signalHint('Withdraw it', 'cancel'),
  ];
}

function awaited(state: ActionState): string[] {
  const { phase, resource, attempt } = state;
  const by = resource.customer.id;
  switch (phase.name) {
    case 'preparing':
      return ['Waiting for a worker to run the preview.\n', signalHint('Withdraw it', 'cancel')];
    case 'waiting':
    case 'authorizing':
      if (resource.approval) return stageHints(state, resource.approval);
      return [
        `Waiting until ${resource.expires_at} for ${literal(by)} to confirm: ${literal(resource.prompt ?? '', 1000)}\n`,
        signalHint('Confirm for the customer', 'confirm', { by }),
        signalHint('Decline for the customer', 'decline', { by }),
        signalHint('Withdraw it', 'cancel'),
      ];
    case 'held':
      return explainHold(phase);
    case 'approved':
      return [
        `Waiting until ${timestamp(phase.until)} for its caller to begin it.\n`,
        signalHint('Withdraw it', 'cancel'),
      ];
    case 'leased':
      return [
        `Its caller is running it as ${literal(resource.runner ?? '')}, with a lease until ${timestamp(phase.until)}. Send nothing.`,
      ];
    case 'attempting':
      return [`Attempt ${resource.attempts} is executing, until ${timestamp(attempt.deadline)} at most. Send nothing.`];
    case 'backing_off':
      return [
        `Attempt ${resource.attempts} had no effect. The next begins at ${timestamp(phase.until)}. Send nothing.`,
      ];
    case 'reconciling':
      return [
        `${resource.status === 'submitted' ? 'It is pending, which is normal' : 'It may have happened'}. Asking the host until ${timestamp(phase.until)}, or you can settle it.`,
        ...resolveHints(state),
      ];
    case 'submitted':
      return [
        `It is pending, which is normal. Its outcome is unknown at ${timestamp(phase.until)}, unless it is settled by then.`,
        ...resolveHints(state),
      ];
    case 'following':
      return [
        `Waiting for the workflow ${literal(workflowIdOf(hookCall(state)))} to end. Send nothing. To stop it, cancel that workflow: ending this one leaves it running.`,
      ];
    case 'unknown':
      return ['It may have happened, and it waits for **you** to say.', ...resolveHints(state)];
    case 'resting':
      return [
        `Nothing was applied. It fails at ${timestamp(phase.until)} unless it is retried.\n`,
        signalHint('Try again', 'retry', { attempt: resource.attempts }),
        signalHint('Give up', 'cancel'),
      ];
    case 'ended':
      if (isApprovedByPolicy(resource) && resource.status !== 'unknown_outcome')
        return ['It was approved by policy. Nothing is awaited.'];
      return [
        resource.status === 'unknown_outcome'
          ? 'To settle it, resolve it through the API. Or Reset this workflow, then signal resolve.'
          : 'Nothing is awaited.',
      ];
  }
}

export function explain(state: ActionState): string {
  const { code, status } = state.resource;
  const reset = state.reset ? ' This run was made by a Reset, and never executes.' : '';
  return [
    `${literal(code)} is ${literal(status)}.${reset}\n`,
    ...explainOverages(state.resource),
    ...awaited(state),
  ].join('\n');
}
