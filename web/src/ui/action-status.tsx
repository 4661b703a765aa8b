import type { Action, ActionStatus } from '../api/types';
import { Pill, type Tone } from './controls';

const STATUSES: Record<ActionStatus, { label: string; tone: Tone; final?: true }> = {
  preparing: { label: 'Preparing', tone: 'busy' },
  awaiting_confirmation: { label: 'Awaiting confirmation', tone: 'plain' },
  executing: { label: 'In progress', tone: 'busy' },
  reconciling: { label: 'Checking', tone: 'busy' },
  unknown_outcome: { label: 'Outcome unknown', tone: 'warn' },
  retryable_failed: { label: 'Did not go through', tone: 'warn' },
  succeeded: { label: 'Done', tone: 'good', final: true },
  refused: { label: 'Refused', tone: 'bad', final: true },
  failed: { label: 'Failed', tone: 'bad', final: true },
  declined: { label: 'Declined', tone: 'plain', final: true },
  cancelled: { label: 'Cancelled', tone: 'plain', final: true },
  expired: { label: 'Expired', tone: 'plain', final: true },
};

/** A newer API may have a status that this page has not heard of. */
export function describe(status: string): (typeof STATUSES)[ActionStatus] {
  return Object.hasOwn(STATUSES, status) ? STATUSES[status as ActionStatus] : { label: status, tone: 'plain' };
}

export function needsOperator({ status }: { status: string }): boolean {
  return status === 'unknown_outcome' || status === 'retryable_failed';
}

export function ActionPill({ action }: { action: Action }) {
  const { label, tone } = describe(action.status);
  return <Pill tone={tone}>{label}</Pill>;
}
