import { accept } from '../shared/commands';
import type { Input, Step } from '../shared/flow';
import { after, backoffS, DAY_S } from '../shared/time';
import type { CardCall, CardOutcome, CardsState, CardsTypes, Omission, ReadResult, TrackedCard, Target } from './state';

const RETRY = { firstS: 1, mostS: 60 };
/** The resource is polled less often the longer it has gone unchanged. */
const POLL = { leastS: 10, mostS: 6 * 3600 };
/** How long a platform is given to accept the final update of a card. */
const LAST_UPDATE_S = DAY_S;
/** How long an outcome that an operator could still change is watched. */
const OPEN_OUTCOME_S = 30 * DAY_S;
const MAX_CALLS_AT_ONCE = 20;
/** How long a card of unknown fate is given to be clicked, before its reader is reminded. */
const UNKNOWN_REMINDER_S = 20;
/** People whose addresses could not be looked up are asked for again at least this often. */
const LOOKUP_RETRY_S = 300;
/**
 * The list of cards is written whole into the history at each change, so it must stay small. A ballot with `reminders`
 * cards gets no more reminders. Past `kept` cards, those of earlier ballots are forgotten. `ballot` fills a payload.
 */
const MAX_CARDS = { reminders: 1000, kept: 2000, ballot: 3000 };
/** Before 0.3.0, every card past this many was dropped. */
const FORMER_MAX_CARDS = 1000;

/** False while replaying a history from before 0.3.0. A call adds a marker, so it is made only where the rules differ. */
type IsPatched = () => boolean;

const AFTER_RESET = 'The workflow was reset, so this card may have been sent before.';

const sameChat = (a: Target, b: Target): boolean => a.channel === b.channel && a.chat === b.chat;
const isUnsent = ({ status }: TrackedCard): boolean => status === 'pending' || status === 'failed';
const mayBeShown = ({ status }: TrackedCard): boolean => status === 'sent' || status === 'unknown';

/** The call to the connector that would bring a card up to date, if it needs one. */
export function nextCallFor(
  { cards, changes, standing, withdrawn }: CardsState,
  card: TrackedCard,
): CardCall['kind'] | undefined {
  if (isUnsent(card)) return card.retryAt === null || withdrawn ? undefined : 'show';
  if (!mayBeShown(card) || card.seen >= changes) return undefined;
  if (card.editable && card.ref !== undefined) return 'update';
  if (!standing?.hasOutcome || withdrawn) return undefined;
  // This card cannot be rewritten. Its chat is sent the outcome once, unless another card there can show it.
  const shown = cards.filter((other) => sameChat(other, card) && mayBeShown(other));
  return shown.at(-1) === card && !shown.some(({ editable, ref }) => editable && ref !== undefined)
    ? 'tell'
    : undefined;
}

/** The cards that a target has had for this ballot. A chat that is only kept informed gets one card for all ballots. */
function cardsFor(cards: TrackedCard[], target: Target, ballot: string): TrackedCard[] {
  const earlier = cards.filter((card) => sameChat(card, target) && card.status !== 'skipped');
  // The chat in which the resource arose may come to be known as one person's only after its card was sent.
  const isForTarget = (card: TrackedCard): boolean => card.subject === target.subject || (card.origin && target.origin);
  return target.decides ? earlier.filter((card) => card.turn === ballot && card.decides && isForTarget(card)) : earlier;
}

/** When the reader of a card of unknown fate is due a reminder, unless they get another card. */
function remindsAt({ status, decides, reminds, at }: TrackedCard): number {
  return status === 'unknown' && decides && !reminds ? after(at, UNKNOWN_REMINDER_S) : Infinity;
}

/** Whoever decides gets a card for each ballot and each reminder. */
function plan(before: CardsState, targets: Target[], ballot: string, now: number, isPatched: IsPatched): CardsState {
  const { remindedAt } = before;
  const servesAsReminder = (card: TrackedCard): boolean =>
    card.plannedAt >= remindedAt || (isUnsent(card) ? card.retryAt !== null : card.at >= remindedAt);
  const cards = [...before.cards];
  let { omissions } = before;
  let onBallot = cards.filter((card) => card.turn === ballot).length;

  for (const target of targets) {
    const earlier = cardsFor(before.cards, target, ballot);
    const isServed = target.decides ? earlier.some(servesAsReminder) : earlier.length > 0;
    const mayBeUnasked = target.decides && earlier.every((card) => remindsAt(card) <= now);
    if (isServed && !(mayBeUnasked && isPatched())) continue;
    if (cards.length >= FORMER_MAX_CARDS && !isPatched()) break;

    const wasAsked = earlier.some(({ status }) => status === 'sent');
    const limit = wasAsked ? MAX_CARDS.reminders : MAX_CARDS.ballot;
    if (onBallot < limit) {
      const unsent = {
        status: 'pending',
        at: now,
        reason: null,
        seen: 0,
        call: null,
        failures: 0,
        retryAt: 0,
      } as const;
      const plannedAt = Math.max(now, remindedAt);
      cards.push({ ...target, ...unsent, turn: ballot, plannedAt, ...(earlier.some(mayBeShown) && { reminds: true }) });
      onBallot++;
    } else {
      const reason = `Some ${wasAsked ? 'reminders' : 'cards'} were left out, since their stage had ${limit} cards.`;
      const omission: Omission = { channel: target.channel, status: 'skipped', at: now, reason, retryAt: null };
      omissions = { [`${ballot} ${limit} ${target.channel}`]: omission, ...omissions };
    }
  }
  const excess = Math.min(cards.length - MAX_CARDS.kept, cards.length - onBallot);
  if (excess <= 0) return { ...before, cards, omissions };
  const forgotten = (before.forgotten ?? 0) + excess;
  const reason = `The oldest ${forgotten} cards are no longer listed or rewritten.`;
  const omission: Omission = { channel: cards[0]?.channel ?? '', status: 'skipped', at: now, reason, retryAt: null };
  return { ...before, cards: cards.slice(excess), forgotten, omissions: { ...omissions, forgotten: omission } };
}

/** Schedules the next read: at once if there are more people to look up, and otherwise as a poll. */
function withNextRead(state: CardsState, lookup: ReadResult['lookup'], now: number, isPatched: IsPatched): CardsState {
  if (lookup?.more) return { ...state, lookup };
  const { people: _earlier, ...omissions } = state.omissions ?? {};
  const mostS = lookup?.failed ? LOOKUP_RETRY_S : POLL.mostS;
  const pollAt = after(now, Math.min(Math.max((now - state.changedAt) / 1000, POLL.leastS), mostS));
  const reminderAt = Math.min(...state.cards.map(remindsAt).filter((at) => at > now));
  const readAt = Math.min(state.readAt, reminderAt < pollAt && isPatched() ? reminderAt : pollAt);
  if (lookup?.failed) {
    const reason = `${lookup.failed} of the people and groups who are to get a card could not be looked up.`;
    omissions.people = { channel: 'people', status: 'failed', at: now, reason, retryAt: Math.max(readAt, now) };
  }
  return { ...state, lookup: undefined, readAt, omissions: state.omissions || lookup?.failed ? omissions : undefined };
}

function afterRead(before: CardsState, read: ReadResult, now: number, isPatched: IsPatched): CardsState {
  const { standing, targets, resetRunId, lookup } = read;
  const changed = standing.version !== before.standing?.version;
  const ballot = standing.turn;

  const planned = ballot === null ? before : plan(before, targets, ballot, now, isPatched);
  const cards = planned.cards.map((card): TrackedCard => {
    if (!isUnsent(card) || card.retryAt === null) return card;
    // The runs before the Reset may have sent any card that this one has yet to.
    if (resetRunId) return { ...card, status: 'unknown', at: now, reason: AFTER_RESET };
    if (card.call || card.turn === ballot) return card;
    return card.status === 'failed' ? { ...card, retryAt: null } : { ...card, status: 'skipped', at: now };
  });
  const state = {
    ...planned,
    cards,
    standing,
    changes: before.changes + Number(changed),
    changedAt: changed ? now : before.changedAt,
    reading: null,
    checkedRunId: (lookup?.more ? undefined : resetRunId) ?? before.checkedRunId,
  };
  return withNextRead(state, lookup, now, isPatched);
}

function afterShow(card: TrackedCard, outcome: Exclude<CardOutcome, { kind: 'throttled' }>, now: number): TrackedCard {
  // A Reset came to light during the call. That this call sent nothing says nothing of the runs before.
  if (mayBeShown(card) && outcome.kind !== 'done') return { ...card, seen: 0 };
  if (outcome.kind === 'skipped')
    return card.status === 'failed' ? { ...card, retryAt: null } : { ...card, status: 'skipped', at: now };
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
  if (outcome.kind === 'throttled') {
    if (call.kind === 'show' && mayBeShown(card)) return { ...card, seen: 0 };
    return { ...card, retryAt: now + outcome.until - (outcome.at ?? now) };
  }
  if (call.kind === 'show') return afterShow({ ...card, seen: call.changes }, outcome, now);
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
  if (state.reading === null && (state.lookup || state.readAt <= now) && !state.standing?.final) {
    // A refresh that comes in the middle of a lookup is kept for when that has ended.
    const readAt = state.lookup ? state.readAt : Number.MAX_SAFE_INTEGER;
    state = { ...state, reading: `read-${state.started}`, started: state.started + 1, readAt };
  }
  for (const [number, card] of before.cards.entries()) {
    const kind = card.call || (card.retryAt ?? 0) > now ? undefined : nextCallFor(before, card);
    if (!kind) continue;
    if (!hasRoomForCall(state)) break;
    const call = { key: `${kind}-${state.started}`, kind, changes: state.changes };
    state = { ...state, cards: state.cards.with(number, { ...card, call }), started: state.started + 1 };
  }
  return state;
}

function withCard(state: CardsState, number: number, change: (card: TrackedCard) => TrackedCard): CardsState {
  const place = number - (state.forgotten ?? 0);
  return { ...state, cards: state.cards.map((card, index) => (index === place ? change(card) : card)) };
}

function onInput(state: CardsState, input: Input<CardsTypes>, now: number, isPatched: IsPatched): CardsState {
  switch (input.kind) {
    case 'alarm':
      return state;
    case 'interrupt':
      return { ...state, stopped: true };
    case 'read':
      return state.withdrawn ? state : afterRead(state, input, now, isPatched);
    case 'card': {
      const next = withCard(state, input.number, (card) => afterCall(card, input.outcome, now));
      const reminderAt = input.outcome.kind === 'unknown_outcome' ? after(now, UNKNOWN_REMINDER_S) : Infinity;
      return reminderAt < next.readAt && isPatched() ? { ...next, readAt: reminderAt } : next;
    }
    case 'command':
      if (input.name === 'withdraw') {
        const standing = { turn: null, version: 'withdrawn', hasOutcome: true, final: true };
        return { ...state, withdrawn: true, standing, changes: state.changes + 1, changedAt: now, reading: null };
      }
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

export function decide(
  state: CardsState,
  input: Input<CardsTypes>,
  now: number,
  isPatched: IsPatched = () => true,
): Step<CardsState> {
  return {
    state: advance(onInput(state, input, now, isPatched), now),
    verdicts: input.kind === 'command' ? [accept(input)] : [],
  };
}
