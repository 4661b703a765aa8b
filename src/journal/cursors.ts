import type { Db } from '../store';
import { hash } from '../temporal/hash';

/*
 * A database that is restored from an older copy gives the positions that it has lost to other events. So a cursor also
 * holds the stamp of the transaction that took its position. Stamps are times, made to rise with the positions.
 */

export interface FeedPosition {
  seq: number;
  /** 0 for what was written before there were stamps. */
  stamp: number;
}

export const FEED_START: FeedPosition = { seq: 0, stamp: 0 };

/** A reader has been taken past the events after `since`, while it was not known whether these groups have them. */
export interface Doubt {
  since: number;
  tags: string[];
}

export const tagOf = (group: string): string => hash(group).slice(0, 4);

export function cursorOf({ seq, stamp }: FeedPosition): string {
  return stamp === 0 ? String(seq) : `${seq}.${stamp}`;
}

export function withDoubt(cursor: string, { since, tags }: Doubt): string {
  return tags.length === 0 ? cursor : [cursor, since, ...new Set(tags)].join('~');
}

export function doubtIn(cursor: string): Doubt {
  const [, since = 0, ...tags] = cursor.split('~');
  return { since: Number(since), tags };
}

export function positionOf(cursor: string): FeedPosition {
  const [seq = 0, stamp = 0] = cursor.replace(/~.*/, '').split('.').map(Number);
  return { seq, stamp };
}

/** False if a reader at `position` would skip events, because the feed that ends at `end` is not the one that it read. */
export async function isInFeed(db: Db, queue: string, position: FeedPosition, end: FeedPosition): Promise<boolean> {
  if (position.seq >= end.seq) return cursorOf(position) === cursorOf(end);
  // The position itself may be unused, or its event erased.
  const last = await db
    .selectFrom('parley_journal_events')
    .select(['seq', 'stamp'])
    .where('queue', '=', queue)
    .where('seq', '<=', position.seq)
    .orderBy('seq', 'desc')
    .limit(1)
    .executeTakeFirst();
  return !last || (last.seq === position.seq ? last.stamp === position.stamp : last.stamp <= position.stamp);
}
