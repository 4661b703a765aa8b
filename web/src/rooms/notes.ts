import { mentioned } from '../../../src/domain/rooms/mentions';
import { listOf } from '../../../src/sdk/react/ui/text';
import type { Member, RoomEvent } from '../api/types';
import type { Thread } from './threads';

function displayName({ display_name, handle }: Member): string {
  return display_name?.trim() || handle;
}

/** A member's name, or `fallback` if the member has left the room. */
export function nameOf(members: Member[], id: string, fallback = id): string {
  const member = members.find((each) => each.id === id);
  return member ? displayName(member) : fallback;
}

export function namesOf(members: Member[], ids: string[]): string {
  return listOf(ids.map((id) => nameOf(members, id)));
}

function endingOf({ seq, payload }: RoomEvent<'room.activity'>, members: Member[], thread: Thread): string | undefined {
  const stoppedBy = thread.stoppedBy.get(seq);
  switch (payload.status) {
    case 'bounded': {
      const limit = payload.reason === 'max_messages' ? 'messages' : 'rounds';
      return `Paused at the limit on ${limit}, with ${namesOf(members, payload.waiting_member_ids)} still to speak.`;
    }
    case 'stopped':
      if (payload.reason !== 'stop_requested') return 'Stopped, because the room was closed.';
      return stoppedBy ? `Stopped by ${listOf([stoppedBy])}.` : 'Stopped.';
    case 'superseded':
      return 'A newer message took over.';
    default: {
      if (payload.reason !== 'unanswered') return undefined;
      const opening = thread.entries.find(({ event_id }) => event_id === payload.discussion_event_id);
      const namedNobody = opening?.kind === 'message.user' && mentioned(opening.payload.text, members).length === 0;
      return namedNobody ? 'Nobody answered. Try mentioning a member with @.' : 'Nobody answered.';
    }
  }
}

/** What the room has to say about an event that is not a message, if anything. */
export function noteOn(event: RoomEvent, members: Member[], thread: Thread): string | undefined {
  const who = (...ids: string[]): string => namesOf(members, ids);
  switch (event.kind) {
    case 'room.assignment': {
      const { lead_member_id: lead, member_ids: picks, fallback } = event.payload;
      if (fallback) return `Nobody was picked, so this stays with ${who(lead)}.`;
      return picks.every((id) => id === lead)
        ? `${who(lead)} took this.`
        : `${who(lead)} gave this to ${who(...picks)}.`;
    }
    case 'turn.settled':
      return event.payload.passed ? `${who(event.payload.member_id)} had nothing to add.` : undefined;
    case 'turn.failed':
      // The fallback's note has said what came of a failed routing turn.
      return event.payload.lead_routing ? undefined : `${who(event.payload.member_id)} could not answer.`;
    case 'turn.cancelled': {
      const { member_id, reason } = event.payload;
      if (reason === 'member_left') return `${who(member_id)} has left the room.`;
      if (reason === 'defer_timeout') return `${who(member_id)}’s turn was discarded, since nobody retried it.`;
      return reason === 'discarded' ? `${who(member_id)}’s turn was discarded.` : undefined;
    }
    case 'room.gap':
      return 'Messages may be missing here: the database was restored from an older copy.';
    case 'room.activity':
      return endingOf(event, members, thread);
    default:
      return undefined;
  }
}
