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
  /** Who gets a thread's later messages, where there is a lead. */
  followUps: Room['follow_ups'];
}

export function formOf({ name, purpose, members, routing, lead_member_id, follow_ups }: Room): RoomForm {
  const seats = members.map((member) => ({
    ...member,
    key: member.id,
    display_name: member.display_name ?? '',
    role: member.role ?? '',
  }));
  const lead = routing === 'lead' ? seats.find(({ id }) => id === lead_member_id) : undefined;
  return { name, purpose: purpose ?? '', seats, lead: lead?.key ?? '', followUps: lead ? follow_ups : 'lead' };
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

export function bodyOf({ name, purpose, seats, lead, followUps }: RoomForm): Record<string, unknown> {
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
    follow_ups: leader && followUps,
  };
}

export const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** The body that turns one form's room into the other's, and touches nothing else. */
export function changesOf(before: RoomForm, after: RoomForm): Record<string, unknown> {
  const old = bodyOf(before);
  return Object.fromEntries(Object.entries(bodyOf(after)).filter(([key, value]) => !isSame(old[key], value)));
}

/**
 * Makes the edits that led from `base` to `mine` again on `theirs`, which somebody else has saved meanwhile.
 * Where both changed the same thing, mine stands, and `clashes` says what they had made of it.
 */
export function rebase(base: RoomForm, mine: RoomForm, theirs: RoomForm): { form: RoomForm; clashes: string[] } {
  const clashes: string[] = [];
  function merged<T extends object>(from: T, own: T, other: T, words: { [K in keyof T]?: string }): T {
    const result = { ...other };
    for (const key of Object.keys(words) as (keyof T)[]) {
      if (own[key] === from[key]) continue;
      if (other[key] !== from[key] && other[key] !== own[key])
        clashes.push(`${words[key]} to ${other[key] ? `“${String(other[key])}”` : 'none'}`);
      result[key] = own[key];
    }
    return result;
  }
  const form = merged(base, mine, theirs, {
    name: 'renamed the room',
    purpose: 'changed the purpose',
    lead: 'changed the lead',
    followUps: 'changed who gets replies',
  });
  const keys = new Set([...theirs.seats, ...mine.seats].map(({ key }) => key));
  const seats = [...keys].flatMap((key) => {
    const [from, own, other] = [base, mine, theirs].map((each) => each.seats.find((seat) => seat.key === key));
    if (!from) return own ?? other ?? [];
    const who = `@${from.handle}`;
    if (own && other) {
      const words = { handle: `renamed ${who}`, display_name: `renamed ${who}`, role: `changed the role of ${who}` };
      return merged(from, own, other, { ...words, agent: `changed the agent of ${who}` });
    }
    if (isSame(own ?? other, from)) return [];
    clashes.push(`${own ? 'removed' : 'changed'} ${who}`);
    return own ?? [];
  });
  return { form: { ...form, seats, lead: seats.some(({ key }) => key === form.lead) ? form.lead : '' }, clashes };
}
