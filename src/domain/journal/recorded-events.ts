import type { Announcement, Resource } from '../shared/flow';
import { applyChanges, changesBetween, type RecordedEvent } from '../shared/record';
import { jsonBytes, KIB } from '../shared/text';

/** A room's events are in its log, and its `last_seq` says how far that has got. A history need not repeat them. */
export const ROOM_EVENT = 'room.event';

/**
 * Past this, an event's lists are recorded by their lengths: a hundred votes that are decided at once would otherwise
 * each hold the timeline. An update this large is never in the memo, so a replay of an older one is not affected.
 */
const LISTED_IN_FULL_BYTES = 256 * KIB;

/** Replaces each list in `set` that is the start of the resource's own with its length. */
function withLengths(resource: Resource, { set = {}, ...event }: RecordedEvent): RecordedEvent {
  const fields = Object.entries(set);
  const lengths = fields.flatMap(([field, value]) => {
    const final: unknown = resource[field as keyof Resource];
    const isStart = Array.isArray(value) && Array.isArray(final) && value.every((item, index) => item === final[index]);
    return isStart ? [[field, value.length] as const] : [];
  });
  const rest = fields.filter(([field]) => !lengths.some(([list]) => list === field));
  return { ...event, set: Object.fromEntries(rest), lengths: Object.fromEntries(lengths) };
}

/** Most events' data is the resource, or nearly, so only the difference is recorded. */
export function recordEvents(resource: Resource, events: Required<Announcement>[]): RecordedEvent[] {
  let bytes = 0;
  return events
    .filter(({ type }) => type !== ROOM_EVENT)
    .map(({ type, key, data }) => {
      const hasEveryField = Object.keys(resource).every((field) => field in data);
      const event = { type, key, ...(hasEveryField ? changesBetween(resource, data as Resource) : { data }) };
      if (bytes > LISTED_IN_FULL_BYTES) return withLengths(resource, event);
      bytes += jsonBytes(event);
      return event;
    });
}

/** The reverse of `recordEvents`, for one event. */
export function dataOf(resource: Resource, event: RecordedEvent): object {
  const lists = resource as unknown as Record<string, unknown[]>;
  const cut = Object.entries(event.lengths ?? {}).map(
    ([field, length]) => [field, lists[field]?.slice(0, length)] as const,
  );
  return event.data ?? { ...applyChanges(resource, event), ...Object.fromEntries(cut) };
}
