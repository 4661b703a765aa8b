import type { Announcement, Resource } from '../shared/flow';
import { applyChanges, changesBetween, type RecordedEvent } from '../shared/record';

/** A room's events are in its log, and its `last_seq` says how far that has got. A history need not repeat them. */
export const ROOM_EVENT = 'room.event';

/** Most events' data is the resource, or nearly, so only the difference is recorded. */
export function recordEvents(resource: Resource, events: Required<Announcement>[]): RecordedEvent[] {
  return events
    .filter(({ type }) => type !== ROOM_EVENT)
    .map(({ type, key, data }) => {
      const hasEveryField = Object.keys(resource).every((field) => field in data);
      return { type, key, ...(hasEveryField ? changesBetween(resource, data as Resource) : { data }) };
    });
}

/** The reverse of `recordEvents`, for one event. */
export function dataOf(resource: Resource, event: RecordedEvent): object {
  return event.data ?? applyChanges(resource, event);
}
