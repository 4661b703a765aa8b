import { EVERYONE } from '../../../src/domain/rooms/mentions';
import { fold } from '../../../src/domain/shared/text';
import type { Room } from '../api/types';

/* What the room form holds, what is wrong with it, and the body that it makes. */

export const MIN_MEMBERS = 2;
export const MAX_MEMBERS = 12;

export interface Seat {
  /** Tells the rows of the form apart. */
  key: string;
  /** Kept for a member who is already seated, so that their earlier messages stay theirs. */
  id?: string;
  handle: string;
  agent: string;
  display_name: string;
  role: string;
}

export interface RoomForm {
  name: string;
  purpose: string;
  seats: Seat[];
  /** The key of the seat that routes messages, or empty where everyone hears them. */
  lead: string;
}

export function formOf({ name, purpose, members, routing, lead_member_id }: Room): RoomForm {
  const seats = members.map((member) => ({
    ...member,
    key: member.id,
    display_name: member.display_name ?? '',
    role: member.role ?? '',
  }));
  const lead = routing === 'lead' ? seats.find(({ id }) => id === lead_member_id) : undefined;
  return { name, purpose: purpose ?? '', seats, lead: lead?.key ?? '' };
}

/** People write a handle as they would mention it. */
export const handleOf = ({ handle }: Seat): string => handle.trim().replace(/^[@＠]/, '');

export function handleFault(seat: Seat, seats: Seat[]): string | undefined {
  const handle = fold(handleOf(seat));
  if (handle === '') return 'Give this member a handle.';
  if (/[\s@`]/.test(handle)) return 'A handle is one word, with no @ or backtick.';
  if (EVERYONE.includes(handle)) return `@${handle} already mentions every member.`;
  return seats.find((other) => fold(handleOf(other)) === handle) === seat
    ? undefined
    : 'Another member has this handle.';
}

export function bodyOf({ name, purpose, seats, lead }: RoomForm): object {
  // A new member's id is their handle, unless a member who has been renamed still has that id.
  const idOf = (seat: Seat): string =>
    seat.id ?? (seats.some(({ id }) => id === handleOf(seat)) ? seat.key : handleOf(seat));
  const members = seats.map((seat) => ({
    id: idOf(seat),
    handle: handleOf(seat),
    agent: seat.agent,
    display_name: seat.display_name.trim() || undefined,
    role: seat.role.trim() || undefined,
  }));
  const leader = seats.find(({ key }) => key === lead);
  return {
    name: name.trim(),
    purpose,
    members,
    routing: leader ? 'lead' : 'everyone',
    lead_member_id: leader && idOf(leader),
  };
}
