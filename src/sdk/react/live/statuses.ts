import type { Action } from '../../../domain/actions/resource';
import { isActionId } from '../../../domain/calls/repeats';
import type { Clarification } from '../../../domain/clarifications/resource';
import type { Summary } from '../../../domain/shared/flow';
import type { Stream } from '../../../domain/streams/state';
import type { Subagent } from '../../../domain/subagents/resource';
import { LABELS } from '../labels';

/** What a card shows: a question or an action. */
export type ParleyRequest = Clarification | Action;

/** The resources that a page can follow, by the name of their collection in the API. */
export interface Resources {
  actions: Action;
  clarifications: Clarification;
  subagents: Subagent;
  streams: Stream;
}

export type Collection = keyof Resources;

/** One item of a list. */
export interface Row extends Summary {
  collection: Collection | 'rooms';
  /** Only for an action. */
  code?: string;
  expires_at?: string | null;
  ended_at?: string | null;
  /** Lists give whole resources only where there is a journal. */
  resource?: Resources[Collection];
}

export const collectionOf = (id: string): 'actions' | 'clarifications' =>
  isActionId(id) ? 'actions' : 'clarifications';

export type Tone = 'plain' | 'good' | 'warn' | 'bad' | 'busy';

const STATUSES: Record<Resources[Collection]['status'], [tone: Tone, final?: true]> = {
  pending: ['plain'],
  answered: ['good', true],
  preparing: ['busy'],
  awaiting_confirmation: ['plain'],
  approved: ['busy'],
  executing: ['busy'],
  submitted: ['busy'],
  reconciling: ['busy'],
  unknown_outcome: ['warn'],
  retryable_failed: ['warn'],
  succeeded: ['good', true],
  errored: ['warn', true],
  refused: ['bad', true],
  failed: ['bad', true],
  declined: ['plain', true],
  cancelled: ['plain', true],
  expired: ['plain', true],
  running: ['busy'],
  open: ['busy'],
  detached: ['busy'],
  delivered: ['good', true],
  unknown_delivery: ['warn', true],
  stopped: ['plain', true],
  abandoned: ['warn', true],
};

/** `order_id` and `orderId` read "Order id". */
export function inWords(name: string): string {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[_-]+/g, ' ')
    .toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** A newer API may have a status that this page has not heard of. */
export function describe(status: string, labels = LABELS): { label: string; tone: Tone; final?: true } {
  if (!Object.hasOwn(STATUSES, status)) return { label: status, tone: 'plain' };
  const [tone, final] = STATUSES[status as keyof typeof STATUSES];
  return { label: (labels.statuses as Record<string, string>)[status] ?? inWords(status), tone, final };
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
