import { literal, signalHint } from '../shared/markdown';
import { timestamp } from '../shared/time';
import type { ActionState } from './state';

function resolveHints({ resource }: ActionState): string[] {
  return [
    `Look in the host's system for the idempotency key ${literal(resource.idempotency_key)}, then:\n`,
    signalHint('If it happened', 'resolve', { outcome: 'applied', by: 'YOUR_NAME' }),
    signalHint('If it did not, and no longer can', 'resolve', { outcome: 'not_applied', by: 'YOUR_NAME' }),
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
      return [
        `Waiting until ${resource.expires_at} for ${literal(by)} to confirm: ${literal(resource.prompt ?? '', 1000)}\n`,
        signalHint('Confirm for the customer', 'confirm', { by }),
        signalHint('Decline for the customer', 'decline', { by }),
        signalHint('Withdraw it', 'cancel'),
      ];
    case 'attempting':
      return [`Attempt ${resource.attempts} is executing, until ${timestamp(attempt.deadline)} at most. Send nothing.`];
    case 'backing_off':
      return [
        `Attempt ${resource.attempts} had no effect. The next begins at ${timestamp(phase.until)}. Send nothing.`,
      ];
    case 'reconciling':
      return [
        `It may have happened. Asking the host until ${timestamp(phase.until)}, or you can settle it.`,
        ...resolveHints(state),
      ];
    case 'unknown':
      return ['It may have happened, and it waits for **you** to say.', ...resolveHints(state)];
    case 'resting':
      return [
        `Nothing was applied. It fails at ${timestamp(phase.until)} unless it is retried.\n`,
        signalHint('Try again', 'retry'),
        signalHint('Give up', 'cancel'),
      ];
    case 'ended':
      return [
        resource.status === 'unknown_outcome'
          ? 'To settle it, Reset this workflow, then resolve.'
          : 'Nothing is awaited.',
      ];
  }
}

export function explain(state: ActionState): string {
  const { code, status } = state.resource;
  const reset = state.reset ? ' This run was made by a Reset, and never executes.' : '';
  return [`${literal(code)} is ${literal(status)}.${reset}\n`, ...awaited(state)].join('\n');
}
