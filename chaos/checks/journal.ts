import { isDeepStrictEqual } from 'node:util';
import { check, indexBy, type Section } from './check';

export interface Resource {
  id: string;
  workflow_id: string;
  status: string;
  timeline?: { event: string; at?: string; via?: string }[];
}

export interface FeedItem {
  id: string;
  type: string;
  cursor: string;
  data: { id?: string };
}

/** One row of the journal, beside the same resource as its history gives it. */
export interface Copy {
  /** As in an event's type, such as `action`. */
  flow: string;
  listed: Resource;
  read: Resource;
}

export interface JournalStory {
  /** Every workflow of the five flows that Temporal holds. */
  workflowIds: string[];
  copies: Copy[];
  /** What a reader was given who reconnected throughout the faults. */
  followed: FeedItem[];
  reconnections: number;
  /** The whole feed, read once the faults were over. */
  feed: FeedItem[];
}

/** A read joins these in from elsewhere, so they are in no history. */
const JOINED_FIELDS = ['notifications'];
/** Entries of a timeline that are not statuses. */
const NOTES = ['denied', 'voted', 'amended', 'escalated'];

/** Nobody waits in a status that ends as it begins, by a policy's or a grant's approval, so it has no event. */
function statusesIn({ timeline = [] }: Resource): string[] {
  return timeline.flatMap(({ event, at, via }, index) => {
    const next = timeline[index + 1];
    const isPassed =
      next?.at === at &&
      ((event === 'approved' && via === 'policy' && next?.event === 'executing') ||
        (event === 'awaiting_confirmation' && next?.via === 'grant'));
    return NOTES.includes(event) || isPassed ? [] : event;
  });
}

export function differingFields({ listed, read }: Copy): string[] {
  const fields = Object.keys(read).filter((field) => !JOINED_FIELDS.includes(field)) as (keyof Resource)[];
  return fields.filter((field) => !isDeepStrictEqual(listed[field], read[field]));
}

export function checkJournal({ workflowIds, copies, followed, reconnections, feed }: JournalStory): Section {
  const copiesOf = indexBy(copies, ({ listed }) => listed.workflow_id);
  const withId = indexBy(copies, ({ listed }) => listed.id);
  const eventsWithId = indexBy(feed, ({ id }) => id);
  const eventsAbout = indexBy(feed, ({ data }) => data.id ?? '');
  return {
    title: 'Journal',
    figures: { resources: copies.length, events: feed.length, 'reconnections of the reader': reconnections },
    checks: [
      check('every workflow is listed', workflowIds, (id) => copiesOf(id).length === 0 && `${id} is not listed`),
      check('each is listed once, and equals its history', copies, (copy) => {
        const [{ id }, fields] = [copy.listed, differingFields(copy)];
        if (withId(id).length > 1) return `${id} is listed ${withId(id).length} times`;
        return fields.length > 0 && `${id} is listed with another ${fields.join(', ')}`;
      }),
      check('the feed has no event twice', feed, ({ id }) => eventsWithId(id).length > 1 && `${id} is repeated`),
      check(
        'the feed has each status that a history has, in order',
        copies.filter(({ flow }) => flow !== 'room'),
        ({ flow, read }) => {
          const timeline = statusesIn(read);
          const reached = timeline.at(-1) === read.status ? timeline : [...timeline, read.status];
          const types = eventsAbout(read.id).map(({ type }) => type);
          const due = reached.map((status) => `${flow}.${status}`);
          return (
            !isSubsequence(due, types) && `${read.id} went ${reached.join(', ')}; the feed has ${types.join(', ')}`
          );
        },
      ),
      check('a reader that kept reconnecting saw each event once, and in order', [followed], () => {
        const longer = followed.length > feed.length ? followed : feed;
        const at = longer.findIndex((_, index) => !isDeepStrictEqual(followed[index], feed[index]));
        return (
          at >= 0 && `At ${at} it saw ${followed[at]?.id ?? 'nothing'}, and the feed has ${feed[at]?.id ?? 'nothing'}`
        );
      }),
    ],
  };
}

function isSubsequence(wanted: string[], within: string[]): boolean {
  let found = 0;
  for (const item of within) if (item === wanted[found]) found++;
  return found >= wanted.length;
}
