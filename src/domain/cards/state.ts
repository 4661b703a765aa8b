import type { CardNotification } from '../connectors/resources';
import type { Resource, Task } from '../shared/flow';
import { flag, identifier, integer, object, optional, text } from '../shared/shape';

/*
 * The cards of one question or action. The workflow is told when the resource may have changed. It then reads the
 * resource, sends a card to each address that has none for the current ballot, and redraws those that were sent. A ballot
 * is one revision and stage of the resource, during which it waits for the same people. Histories store it as `turn`.
 *
 * A card is in one of five states:
 * - `pending`: it is planned, and is being sent or waits for the chat's rate.
 * - `sent`: the platform has confirmed it.
 * - `failed`: the platform certainly has not shown it. It is tried again, unless the platform refused it.
 * - `unknown`: the platform may have shown it, so it is never sent again. A click on it makes it `sent`. If it was
 *   its reader's only card, one reminder follows.
 * - `skipped`: its ballot was over before it could be sent.
 */

export const createCardsBody = object({ resource_id: identifier, session_id: identifier });

export const cardsCommands = {
  /** The resource may have changed. With `remind`, everybody whose card is older than the command gets a new one. */
  refresh: object({ remind: optional(flag) }),
  /** The resource is about to be erased. Each card that can be rewritten loses its words and buttons, and none is sent. */
  withdraw: object({}),
  /** A click has shown where a card of unknown fate is. */
  found: object({ number: integer(0, Number.MAX_SAFE_INTEGER), ref: text({ max: 1000 }) }),
};

/** Where a card is to go. */
export interface Target {
  channel: string;
  chat: string;
  group: boolean;
  /** Null for a card that is for whoever is in the chat. */
  subject: string | null;
  /** True for the chat in which the resource arose. */
  origin: boolean;
  /** False for a card that only says that somebody else is to decide. */
  decides: boolean;
  /** False where a card cannot be rewritten, so that its outcome is sent as a new one. */
  editable: boolean;
  timeoutS: number;
}

/** What a read of the resource found. */
export interface ResourceSummary {
  /** Names the revision and the stage that are waiting for people. Null when nothing is. */
  turn: string | null;
  /** Changes whenever a card would look different. */
  version: string;
  hasOutcome: boolean;
  /** True when nothing can change it any more. */
  final: boolean;
}

export interface TrackedCard extends Target {
  turn: string;
  /** True if its reader may have had a card for this ballot already. */
  reminds?: boolean;
  /** A reminder that comes after this time calls for a new card. */
  plannedAt: number;
  status: CardNotification['status'];
  /** When it reached its status. For a card that was sent, when the sending began. */
  at: number;
  reason: string | null;
  /** What the connector needs to find the card again. */
  ref?: string;
  /** True if it showed only the start of its prompt. */
  cut?: boolean;
  /** A digest of what it shows. */
  drawn?: string;
  /** The workflow's count of `changes` when this card was last drawn. If the count is higher now, it is out of date. */
  seen: number;
  /** The call to the connector that is in flight. */
  call: { key: string; kind: CardCall['kind']; changes: number } | null;
  failures: number;
  /** The earliest time for the next call. Null for a card that was refused. */
  retryAt: number | null;
}

/** Cards that were called for and not planned. */
export type Omission = Pick<TrackedCard, 'channel' | 'status' | 'at' | 'reason' | 'retryAt'>;

/** How far the addresses of a ballot's people have been looked up. A large group takes several reads. */
export interface LookupProgress {
  turn: string;
  done: number;
  failed: number;
}

export interface CardsState {
  id: string;
  workflowId: string;
  createdAt: number;
  resourceId: string;
  sessionId: string;
  cards: TrackedCard[];
  /** How many cards of earlier ballots have been dropped from the front of `cards`. Their numbers stay taken. */
  forgotten?: number;
  omissions?: Record<string, Omission>;
  /** Set while the next read is to go on where the last one stopped. */
  lookup?: LookupProgress;
  standing: ResourceSummary | null;
  /** How many versions of the resource have been seen, and when the latest was. */
  changes: number;
  changedAt: number;
  remindedAt: number;
  /** The key of the read in flight. */
  reading: string | null;
  /** When to read the resource next. It is also polled now and then, because a Terminate sends no event. */
  readAt: number;
  /** How many reads and calls have been started. */
  started: number;
  stopped: boolean;
  withdrawn?: boolean;
  /** The id of a run that a Reset made, once that run has marked the cards that earlier runs may have sent. */
  checkedRunId: string | null;
}

/** What readers of the workflow see. It is no part of the API. */
export interface Cards extends Resource<'open' | 'ended'> {
  resource_id: string;
  session_id: string;
  cards: (Pick<
    TrackedCard,
    'channel' | 'chat' | 'subject' | 'origin' | 'decides' | 'turn' | 'ref' | 'cut' | 'status' | 'at' | 'reason'
  > & {
    retryAt: number | null;
  })[];
  forgotten?: number;
  omissions?: Omission[];
}

/** One call to a connector, with all that its worker needs. The worker reads the resource and draws the card. */
export interface CardCall extends Target, Pick<TrackedCard, 'turn' | 'ref' | 'drawn' | 'reminds'> {
  /** `tell` sends the outcome as a new card. */
  kind: 'show' | 'update' | 'tell';
  withdrawn?: boolean;
  resourceId: string;
  number: number;
}

export type CardOutcome =
  | ({ kind: 'done'; at: number } & Pick<TrackedCard, 'ref' | 'cut' | 'drawn'>)
  /** The resource no longer waits for this card. */
  | { kind: 'skipped' }
  | { kind: 'throttled'; until: number; /** The time by the clock that gave `until`. */ at?: number }
  | { kind: 'refused' | 'retryable_failed' | 'unknown_outcome'; reason: string };

export interface ReadResult {
  standing: ResourceSummary;
  targets: Target[];
  /** `more` is true if some people have yet to be looked up. */
  lookup?: LookupProgress & { more: boolean };
  /** This run's id, if a Reset made it and it has not yet taken account of that. */
  resetRunId?: string;
}

export type CardsTask = Task & { checkedRunId: string | null } & (
    { kind: 'read'; resourceId: string; lookup?: LookupProgress } | { kind: 'card'; call: CardCall }
  );

export type CardsReport = ({ kind: 'read' } & ReadResult) | { kind: 'card'; number: number; outcome: CardOutcome };

export interface CardsTypes {
  state: CardsState;
  resource: Cards;
  commands: typeof cardsCommands;
  task: CardsTask;
  report: CardsReport;
}
