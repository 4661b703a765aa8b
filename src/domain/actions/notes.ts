import type { Action, TimelineEntry } from './resource';

export interface Viewer {
  /** A person always sees what they wrote themselves. */
  subject?: string;
  /** True for those who see what other people wrote: the action's approvers, other than its customer. */
  staff: boolean;
}

/** An action as anyone but the host's own service may see it: without operators' notes and internal causes. */
export function withoutNotes(action: Action, { subject, staff }: Viewer): Action {
  const shown = ({ note: _note, cause: _cause, ...entry }: TimelineEntry): TimelineEntry => {
    if (staff || (entry.by !== undefined && entry.by === subject)) return entry;
    const { text: _text, reason: _reason, ...facts } = entry;
    return facts;
  };
  const repeats = action.repeats?.other_customer && { id: null, at: action.repeats.at };
  return { ...action, timeline: action.timeline.map(shown), ...(repeats && { repeats }) };
}
