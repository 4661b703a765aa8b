import type { Rate } from '../../config/channel-options';
import type { ChatRate } from '../../config/platforms/connector';
import { RecentMap } from '../../domain/shared/recent-map';

/**
 * The share of a chat's rate that each kind of message may use, most important first. A kind also gives way while a
 * more important one is waiting.
 */
const SHARE = { answer: 1, card: 0.9, refresh: 0.8, progress: 0.5 };
export type Priority = keyof typeof SHARE;
const PRIORITIES = Object.keys(SHARE) as Priority[];

/** The window is lengthened by this, because the platform counts a message a little later than this process does. */
const MARGIN = { share: 0.1, mostMs: 1000 };
/** A message that was told to wait keeps less important ones back until this long after its own retry time. */
const RETRY_GRACE_MS = 500;
/** A card that takes longer than this to send no longer holds its chat's other messages back. */
const LONGEST_HOLD_MS = 2000;

interface ChatRecord {
  sentAt: number[];
  /** When each card was allowed whose call to the platform has not ended. */
  cardsUnderWay: number[];
  progressAt: number;
  /** Set when the platform itself asked for a pause. */
  pausedUntil: number;
  /** For each kind, the latest time at which one of its messages was told to try again. */
  retryTimes: Partial<Record<Priority, number>>;
  /** For each kind, the retry time of the one message that was given the next free moment. */
  nextInLine: Partial<Record<Priority, number>>;
}

/**
 * Each message of a burst is given its own retry time, so that they do not all come back together. One that comes back
 * a little early goes next, and not last, or its turn would pass unused.
 */
function retryTimeIn(
  { retryTimes, nextInLine }: ChatRecord,
  priority: Priority,
  { now, freeAt, gapMs }: Record<'now' | 'freeAt' | 'gapMs', number>,
): number {
  const last = retryTimes[priority] ?? -Infinity;
  const goesNext = (nextInLine[priority] ?? -Infinity) <= now;
  const retryAt = goesNext ? freeAt : Math.max(freeAt, Math.ceil(last + gapMs));
  if (goesNext) nextInLine[priority] = retryAt;
  retryTimes[priority] = Math.max(last, retryAt);
  return retryAt;
}

function windowOf({ perS }: Rate): number {
  return perS * 1000 + Math.min(perS * 1000 * MARGIN.share, MARGIN.mostMs);
}

/** What an edit shows: an answer or an outcome, a card's state on the way to one, or an answer in the making. */
export type Edit = Exclude<Priority, 'card'>;
/** A card's outcome waits behind its earlier edit, so that one asks again at least this often. */
const LONGEST_REFRESH_WAIT_MS = 10_000;

/** The edits that a whole app may make, in all its chats. With `progressOnly`, the rest wait only when the platform says so. */
export class EditBudget {
  private readonly limiter: RateLimiter;
  private pausedUntil = 0;

  constructor(
    rate: Rate,
    private readonly progressOnly = false,
  ) {
    this.limiter = new RateLimiter(() => rate);
  }

  /** As `RateLimiter.take`. */
  take(edit: Edit, now: number): number | undefined {
    if (this.pausedUntil > now) return this.pausedUntil;
    if (this.progressOnly && edit !== 'progress') return void this.limiter.count('', now);
    const until = this.limiter.take('', edit, now);
    return until !== undefined && edit === 'refresh' ? Math.min(until, now + LONGEST_REFRESH_WAIT_MS) : until;
  }

  pause(until: number): void {
    this.pausedUntil = Math.max(this.pausedUntil, until);
  }
}

/** Keeps what one process sends to each chat inside the platform's rate, answers first. */
export class RateLimiter {
  private readonly chats = new RecentMap<ChatRecord>();

  constructor(private readonly rateOf: (chat: string) => ChatRate | undefined) {}

  /**
   * Counts a message and gives undefined if it may go `now`. Otherwise gives the time at which to ask again.
   *
   * A card goes out only after some calls to Temporal. So it counts as just sent until `cardEnded` is called.
   * `takeOther` takes from a second budget in the same way, and is asked only if this one has room.
   */
  take(chat: string, priority: Priority, now: number, takeOther?: () => number | undefined): number | undefined {
    const record = this.recordOf(chat);
    const rate = this.rateOf(chat);
    if (!rate) return record.pausedUntil > now ? record.pausedUntil : takeOther?.();

    const limits = rate.sustained ? [rate, rate.sustained] : [rate];
    const allowedBy = ({ messages }: Rate): number => Math.ceil(messages * SHARE[priority]);
    const windowMs = windowOf(rate);
    const gapMs = windowMs / allowedBy(rate);
    const countsFrom = now - Math.max(...limits.map(windowOf));
    record.sentAt = record.sentAt.filter((at) => at > countsFrom);
    const held = record.cardsUnderWay.map((at) => Math.min(now, at + LONGEST_HOLD_MS));
    const counted = [...record.sentAt, ...held].sort((a, b) => a - b);
    const freeAt = Math.max(
      ...limits.map((limit) => (counted.at(-allowedBy(limit)) ?? -Infinity) + windowOf(limit)),
      record.pausedUntil,
      priority === 'progress' ? record.progressAt + 2 * (windowMs / rate.messages) : 0,
      ...PRIORITIES.slice(0, PRIORITIES.indexOf(priority)).map(
        (each) => (record.retryTimes[each] ?? -Infinity) + RETRY_GRACE_MS,
      ),
    );
    if (freeAt <= now) {
      const until = takeOther?.();
      if (until !== undefined) return until;
      if (priority === 'card') record.cardsUnderWay.push(now);
      else record.sentAt.push(now);
      if (priority === 'progress') record.progressAt = now;
      return undefined;
    }
    if (priority === 'refresh' || priority === 'progress') return Math.ceil(freeAt);
    return retryTimeIn(record, priority, { now, freeAt: Math.ceil(freeAt), gapMs });
  }

  /** Call this once for each card that `take` allowed, whether or not the platform got it. */
  cardEnded(chat: string, now: number): void {
    const record = this.recordOf(chat);
    record.cardsUnderWay.shift();
    record.sentAt.push(now);
  }

  /** Counts a message that was sent without asking. */
  count(chat: string, now: number): void {
    this.recordOf(chat).sentAt.push(now);
  }

  pause(chat: string, until: number): void {
    const record = this.recordOf(chat);
    record.pausedUntil = Math.max(record.pausedUntil, until);
  }

  private recordOf(chat: string): ChatRecord {
    const key = this.rateOf(chat)?.key ?? chat;
    const record = this.chats.get(key) ?? {
      sentAt: [],
      cardsUnderWay: [],
      progressAt: -Infinity,
      pausedUntil: 0,
      retryTimes: {},
      nextInLine: {},
    };
    this.chats.set(key, record);
    return record;
  }
}
