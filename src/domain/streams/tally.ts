import type { Changes } from '../shared/record';
import type { FrameOutcome, Tally } from './frames';
import type { Stream } from './state';

/*
 * A refresh changes only `refreshes` and `refresh_late_s`. To record that as an update would cost a write to Temporal's
 * list index and another to the journal. So the refresh's activity puts the new values in its result, which is in the
 * history anyway, and readers take them from there. Every third refresh is recorded too, for lists and metrics.
 */

const FIELDS = ['refreshes', 'refresh_late_s'];
const RECORD_EVERY = 3;

export function changesOfRefresh({ refreshes, dueAt }: Tally, outcome: FrameOutcome): Changes | undefined {
  if (!('began' in outcome)) return undefined;
  const set: Partial<Stream> = {
    ...(outcome.kind === 'done' && { refreshes: refreshes + 1 }),
    ...(dueAt !== null && { refresh_late_s: Math.max(outcome.began - dueAt, 0) / 1000 }),
  };
  return { set };
}

/** True if readers already have these changes from the results of refreshes, and lists can wait for a later one. */
export function isCoveredByResults({ set = {} }: Changes, { refreshes, created_at }: Stream): boolean {
  const onlyTally = 'refreshes' in set && Object.keys(set).every((field) => FIELDS.includes(field));
  // Counting from the time of opening spreads the records of streams that opened together.
  return onlyTally && (refreshes + Date.parse(created_at)) % RECORD_EVERY !== 0;
}
