import type { Issue } from '../shared/errors';
import type { UpdateRoom } from './bodies';

/** An agent's seat in a room. People mention it by `handle` or `display_name`. */
export interface Member {
  id: string;
  handle: string;
  /** The name of a configured agent. */
  agent: string;
  display_name: string | null;
  role: string | null;
}

export interface Settings {
  name: string;
  members: Member[];
  routing: 'everyone' | 'lead';
  lead_member_id: string | null;
  follow_ups: 'everyone' | 'lead';
  purpose: string | null;
  notes: string | null;
  max_rounds: number;
  max_messages: number;
  turn_timeout_s: number;
  defer_timeout_s: number;
}

export const DEFAULTS: Settings = {
  name: '',
  members: [],
  routing: 'everyone',
  lead_member_id: null,
  follow_ups: 'everyone',
  purpose: null,
  notes: null,
  max_rounds: 3,
  max_messages: 10,
  turn_timeout_s: 600,
  defer_timeout_s: 600,
};

export function withChanges(settings: Settings, { members, ...rest }: UpdateRoom): Settings {
  const roster = members?.map(({ handle, agent, id = handle, display_name = null, role = null }) => ({
    id,
    handle,
    agent,
    display_name,
    role,
  }));
  return { ...settings, ...rest, members: roster ?? settings.members };
}

/**
 * What is wrong with `fields`, given the settings that they lead to. An update may remove the lead from the members,
 * but may not name a lead who is not one of them.
 */
export function issuesOf(fields: UpdateRoom, result: Settings): Issue[] {
  const path = 'lead_member_id';
  if (fields.lead_member_id !== undefined && !leadOf(result)) return [{ path, message: 'must be the id of a member' }];
  const leaderless = result.routing === 'lead' && result.lead_member_id === null;
  return leaderless ? [{ path, message: 'is required when routing is lead' }] : [];
}

export function memberOf({ members }: Settings, id: string | null): Member | undefined {
  return members.find((member) => member.id === id);
}

export function leadOf(settings: Settings): Member | undefined {
  return memberOf(settings, settings.lead_member_id);
}

/**
 * The `ids` that are on the roster, each once, in roster order. `rotation` moves the roster's start by that many
 * places.
 */
export function inRosterOrder({ members }: Settings, ids: string[], rotation = 0): string[] {
  const first = rotation % members.length;
  return [...members.slice(first), ...members.slice(0, first)].map(({ id }) => id).filter((id) => ids.includes(id));
}
