import type { Collection, Resources } from '../api/types';

export type Tone = 'plain' | 'good' | 'warn' | 'bad' | 'busy';

interface Description {
  label: string;
  tone: Tone;
  final?: true;
}

const STATUSES: Record<Resources[Collection]['status'], Description> = {
  pending: { label: 'Awaiting an answer', tone: 'plain' },
  answered: { label: 'Answered', tone: 'good', final: true },
  preparing: { label: 'Preparing', tone: 'busy' },
  awaiting_confirmation: { label: 'Awaiting confirmation', tone: 'plain' },
  approved: { label: 'Approved', tone: 'busy' },
  executing: { label: 'Confirmed', tone: 'busy' },
  submitted: { label: 'Submitted', tone: 'busy' },
  reconciling: { label: 'Checking', tone: 'busy' },
  unknown_outcome: { label: 'Outcome unknown', tone: 'warn' },
  retryable_failed: { label: 'Did not go through', tone: 'warn' },
  succeeded: { label: 'Done', tone: 'good', final: true },
  errored: { label: 'Ended in an error', tone: 'warn', final: true },
  refused: { label: 'Refused', tone: 'bad', final: true },
  failed: { label: 'Failed', tone: 'bad', final: true },
  declined: { label: 'Declined', tone: 'plain', final: true },
  cancelled: { label: 'Cancelled', tone: 'plain', final: true },
  expired: { label: 'Expired', tone: 'plain', final: true },
  running: { label: 'Running', tone: 'busy' },
  open: { label: 'Open', tone: 'busy' },
  detached: { label: 'Detached', tone: 'busy' },
  delivered: { label: 'Delivered', tone: 'good', final: true },
  unknown_delivery: { label: 'Delivery unknown', tone: 'warn', final: true },
  stopped: { label: 'Stopped', tone: 'plain', final: true },
  abandoned: { label: 'Abandoned', tone: 'warn', final: true },
};

/** A newer API may have a status that this page has not heard of. */
export function describe(status: string): Description {
  return Object.hasOwn(STATUSES, status) ? STATUSES[status as keyof typeof STATUSES] : { label: status, tone: 'plain' };
}

export function isFinal(status: string): boolean {
  return describe(status).final === true;
}

/** Whether it waits for a person to answer or confirm. */
export function isWaiting({ status }: { status: string }): boolean {
  return status === 'pending' || status === 'awaiting_confirmation';
}

export function needsOperator({ status }: { status: string }): boolean {
  return status === 'unknown_outcome' || status === 'retryable_failed' || status === 'reconciling';
}
