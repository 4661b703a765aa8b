import { accept } from '../shared/commands';
import type { Input, Step } from '../shared/flow';
import { after, backoffS, DAY_S } from '../shared/time';
import type { CardCall, CardOutcome, CardsState, CardsTypes, ReadResult, TrackedCard, Target } from './state';

const RETRY = { firstS: 1, mostS: 60 };
/** The resource is polled less often the longer it has gone unchanged. */
const POLL = { leastS: 10, mostS: 6 * 3600 };
/** How long a platform is given to accept the final update of a card. */
const LAST_UPDATE_S = DAY_S;
/** How long an outcome that an operator could still change is watched. */
const OPEN_OUTCOME_S = 30 * DAY_S;
const MAX_CALLS_AT_ONCE = 20;
/** The list of cards is written whole into the history at each change, so it must stay small. */
const MAX_CARDS = 1000;

const AFTER_RESET = 'The workflow was reset, so this card may have been sent before.';

const sameChat = (a: Target, b: Target): boolean => a.channel === b.channel && a.chat === b.chat;
const isUnsent = ({ status }: TrackedCard): boolean => status === 'pending' || status === 'failed';
const mayBeShown = ({ status }: TrackedCard): boolean => status === 'sent' || status === 'unknown';

/** The call to the connector that would bring a card up to date, if it needs one. */
export function nextCallFor({ cards, changes, standing }: CardsState, card: TrackedCard): CardCall['kind'] | undefined {
  if (isUnsent(card)) return card.retryAt === null ? undefined : 'show';
  if (!mayBeShown(card) || card.seen >= changes) return undefined;
  if (card.editable && card.ref !== undefined) return 'update';
  if (!standing?.hasOutcome) return undefined;
  // This card cannot be rewritten. Its chat is sent the outcome once, unless another card there can show it.
  const shown = cards.filter((other) => sameChat(other, card) && mayBeShown(other));
  return shown.at(-1) === card && !shown.some(({ editable, ref }) => editable && ref !== undefined)
    ? 'tell'
    : undefined;
}

/** Whoever decides gets a card for each turn and each reminder. A chat that is only kept informed gets one in all. */
function needsCard({ cards, remindedAt }: CardsState, target: Target, turn: string): boolean {
  const earlier = cards.filter((card) => sameChat(card, target) && card.status !== 'skipped');
  if (!target.decides) return earlier.length === 0;
  // The chat in which the resource arose may come to be known as one person's only after its card was sent.
  const isForTarget = (card: TrackedCard): boolean => card.subject === target.subject || (card.origin && target.origin);
  const servesAsReminder = (card: TrackedCard): boolean =>
    card.plannedAt >= remindedAt || (isUnsent(card) ? card.retryAt !== null : card.at >= remindedAt);
  return !earlier.some((card) => card.turn === turn && card.decides && isForTarget(card) && servesAsReminder(card));
}

function afterRead(before: CardsState, { standing, targets, resetRunId }: ReadResult, now: number): CardsState {
  const changed = standing.version !== before.standing?.version;
  const changedAt = changed ? now : before.changedAt;
  const pollInS = Math.min(Math.max((now - changedAt) / 1000, POLL.leastS), POLL.mostS);
  const { turn } = standing;

  const planned = targets.flatMap((target): TrackedCard[] => {
    if (turn === null || !needsCard(before, target, turn)) return [];
    const plannedAt = Math.max(now, before.remindedAt);
    return [
      {
        ...target,
        turn,
        plannedAt,
        status: 'pending',
        at: now,
        reason: null,
        seen: 0,
        call: null,
        failures: 0,
        retryAt: 0,
      },
    ];
  });
  const cards = [...before.cards, ...planned].slice(0, MAX_CARDS).map((card): TrackedCard => {
    if (!isUnsent(card) || card.retryAt === null) return card;
    // The runs before the Reset may have sent any card that this one has yet to.
    if (resetRunId) return { ...card, status: 'unknown', at: now, reason: AFTER_RESET };
    if (card.call || card.turn === turn) return card;
    return card.status === 'failed' ? { ...card, retryAt: null } : { ...card, status: 'skipped', at: now };
  });
  return {
    ...before,
    cards,
    standing,
    changes: before.changes + Number(changed),
    changedAt,
    reading: null,
    readAt: Math.min(before.readAt, after(now, pollInS)),
    checkedRunId: resetRunId ?? before.checkedRunId,
  };
}

function afterShow(card: TrackedCard, outcome: CardOutcome, now: number): TrackedCard {
  // A Reset came to light during the call. That this call sent nothing says nothing of the runs before.
  if (mayBeShown(card) && outcome.kind !== 'done') return { ...card, seen: 0 };
  if (outcome.kind === 'skipped')
    return card.status === 'failed' ? { ...card, retryAt: null } : { ...card, status: 'skipped', at: now };
  if (outcome.kind === 'throttled') return { ...card, retryAt: outcome.until };
  if (outcome.kind === 'done') {
    const { at, ref, cut, drawn } = outcome;
    return { ...card, status: 'sent', at, ref, cut, drawn, reason: null, failures: 0 };
  }
  const { reason } = outcome;
  // A click on the card has come first, and has shown that it was sent.
  if (card.ref !== undefined) return { ...card, status: 'sent', reason: null, failures: 0, seen: 0 };
  if (outcome.kind === 'unknown_outcome') return { ...card, status: 'unknown', reason, at: now, failures: 0, seen: 0 };
  return {
    ...(outcome.kind === 'refused' ? { ...card, retryAt: null } : withBackoff(card, now)),
    status: 'failed',
    reason,
    at: now,
  };
}

function withBackoff(card: TrackedCard, now: number): TrackedCard {
  const failures = card.failures + 1;
  return { ...card, failures, retryAt: after(now, backoffS(failures, RETRY.firstS, RETRY.mostS)) };
}

function afterCall(before: TrackedCard, outcome: CardOutcome, now: number): TrackedCard {
  const { call } = before;
  if (!call) return before;
  const card = { ...before, call: null };
  if (call.kind === 'show') return afterShow({ ...card, seen: call.changes }, outcome, now);
  if (outcome.kind === 'throttled') return { ...card, retryAt: outcome.until };
  if (outcome.kind === 'retryable_failed') return withBackoff(card, now);
  // Rewriting a card twice does no harm. Telling its outcome twice would.
  if (outcome.kind === 'unknown_outcome' && call.kind === 'update')
    return withBackoff({ ...card, drawn: undefined }, now);
  const upToDate = { ...card, seen: call.changes, failures: 0 };
  if (outcome.kind === 'done') return { ...upToDate, drawn: outcome.drawn };
  // The card has been deleted, or is too old to rewrite.
  return outcome.kind === 'refused' && call.kind === 'update' ? { ...card, editable: false } : upToDate;
}

export function givesUpAt({ standing, changedAt }: CardsState): number {
  if (!standing?.hasOutcome) return Infinity;
  return after(changedAt, standing.final ? LAST_UPDATE_S : OPEN_OUTCOME_S);
}

export function hasRoomForCall({ cards }: CardsState): boolean {
  return cards.filter(({ call }) => call).length < MAX_CALLS_AT_ONCE;
}

/** Starts the read and the calls that are due. */
function advance(before: CardsState, now: number): CardsState {
  if (before.stopped || now >= givesUpAt(before)) return { ...before, stopped: true };
  let state = before;
  if (state.reading === null && state.readAt <= now && !state.standing?.final) {
    state = { ...state, reading: `read-${state.started}`, started: state.started + 1, readAt: Number.MAX_SAFE_INTEGER };
  }
  for (const [number, card] of before.cards.entries()) {
    const kind = card.call || (card.retryAt ?? 0) > now ? undefined : nextCallFor(before, card);
    if (!kind || !hasRoomForCall(state)) continue;
    const call = { key: `${kind}-${state.started}`, kind, changes: state.changes };
    state = { ...state, cards: state.cards.with(number, { ...card, call }), started: state.started + 1 };
  }
  return state;
}

function withCard(state: CardsState, number: number, change: (card: TrackedCard) => TrackedCard): CardsState {
  return { ...state, cards: state.cards.map((card, index) => (index === number ? change(card) : card)) };
}

function onInput(state: CardsState, input: Input<CardsTypes>, now: number): CardsState {
  switch (input.kind) {
    case 'alarm':
      return state;
    case 'interrupt':
      return { ...state, stopped: true };
    case 'read':
      return afterRead(state, input, now);
    case 'card':
      return withCard(state, input.number, (card) => afterCall(card, input.outcome, now));
    case 'command':
      if (input.name === 'refresh') {
        return {
          ...state,
          readAt: 0,
          remindedAt: input.body.remind ? Math.max(state.remindedAt, input.at) : state.remindedAt,
        };
      }
      return withCard(state, input.body.number, (card) => {
        if (card.ref !== undefined || card.status === 'skipped') return card;
        return card.status === 'unknown'
          ? { ...card, status: 'sent', reason: null, ref: input.body.ref, seen: 0 }
          : { ...card, ref: input.body.ref };
      });
  }
}

export function decide(state: CardsState, input: Input<CardsTypes>, now: number): Step<CardsState> {
  return { state: advance(onInput(state, input, now), now), verdicts: input.kind === 'command' ? [accept(input)] : [] };
}
