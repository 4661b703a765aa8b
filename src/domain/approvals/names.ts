import { refine, text, type Shape } from '../shared/shape';

/* A name says who may decide: `customer`, `user:ID` or `group:NAME`. A subject is one person's bare id. */

export const CUSTOMER = 'customer';
export const MAX_NAMES = 20;

const USER = 'user:';
const GROUP = 'group:';
const PERSON_OR_GROUP = /^(user|group):(?!\s)[^\p{Cc}\p{Cs}]{1,200}(?<!\s)$/u;

export const addresseeName: Shape<string> = refine(
  text(),
  (name) => !PERSON_OR_GROUP.test(name) && 'must be "user:ID" or "group:NAME"',
);

export const approverName: Shape<string> = refine(
  text(),
  (name) => name !== CUSTOMER && !PERSON_OR_GROUP.test(name) && 'must be "customer", "user:ID" or "group:NAME"',
);

export function userName(subject: string): string {
  return USER + subject;
}

export function groupName(group: string): string {
  return GROUP + group;
}

function withPrefix(prefix: string, names: readonly string[]): string[] {
  return names.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
}

/** The subjects that `names` name directly. */
export function usersIn(names: readonly string[]): string[] {
  return withPrefix(USER, names);
}

export function groupsIn(names: readonly string[]): string[] {
  return withPrefix(GROUP, names);
}

export function distinct(names: readonly string[]): string[] {
  return [...new Set(names)];
}

/** Whether a person may decide. Only the host knows who is in a group, so `if_member` leaves that to be asked. */
export type Entitlement = { kind: 'allowed' } | { kind: 'denied' } | { kind: 'if_member'; groups: string[] };

export function entitlementAmong(names: readonly string[], subject: string): Entitlement {
  if (names.includes(userName(subject))) return { kind: 'allowed' };
  const groups = groupsIn(names);
  return groups.length > 0 ? { kind: 'if_member', groups } : { kind: 'denied' };
}
