import { groupsOf, isMemberList, unknownGroupMessage, type ApprovalConfig } from './approvals';
import { distinct, groupName, groupsIn, userName, usersIn } from '../domain/approvals/names';
import type { StageRule } from '../domain/approvals/policy';
import { ParleyError } from '../domain/shared/errors';
import { lookUp } from '../domain/shared/json';
import { callHost, MAX_HOST_CALL_S } from './deadline';

/* Nothing here is cached: a person who is removed from a group loses its rights at once. */

/** Throws a 503 if the group is not configured, or if its function fails. */
export async function membersOf(config: ApprovalConfig, name: string): Promise<string[]> {
  const group = lookUp(config.groups, name);
  try {
    if (!group) throw new Error(`It ${unknownGroupMessage(config, name)}`);
    const members: unknown = typeof group === 'function' ? await callHost(MAX_HOST_CALL_S, () => group()) : group;
    if (!isMemberList(members)) throw new TypeError("A group's function must give a list of people's ids");
    return members.map(String);
  } catch (cause) {
    const message = `The members of the group "${name}" could not be looked up. Try again.`;
    throw new ParleyError({ code: 'unavailable', message }, { cause });
  }
}

/** Looks up every group that a policy names, and gives a function that reads the result. */
export async function membersIn(
  config: ApprovalConfig,
  policy: readonly StageRule[],
): Promise<(group: string) => string[]> {
  const lookups = groupsOf(policy).map(async (group) => [group, await membersOf(config, group)] as const);
  const members = new Map(await Promise.all(lookups));
  return (group) => members.get(group) ?? [];
}

/** The subjects behind `user:` and `group:` names. */
export async function peopleIn(config: ApprovalConfig, names: readonly string[]): Promise<string[]> {
  const members = await Promise.all(groupsIn(names).map((group) => membersOf(config, group)));
  return distinct([...usersIn(names), ...members.flat()]);
}

/** One of `names` that covers this person, or none. Throws a 503 only if a group that failed might have been the one. */
export async function namesCovering(
  config: ApprovalConfig,
  subject: string,
  names: readonly string[],
): Promise<string[]> {
  if (names.includes(userName(subject))) return [userName(subject)];
  const groups = distinct(groupsIn(names));
  if (groups.length === 0) return [];
  // The first group to find the person decides, so a slow lookup cannot delay a member of another group.
  const lookups = groups.map(async (group) =>
    (await membersOf(config, group)).includes(subject) ? [groupName(group)] : [],
  );
  return new Promise((resolve, reject) => {
    for (const lookup of lookups)
      void lookup.then(
        (found) => found.length > 0 && resolve(found),
        () => undefined,
      );
    void Promise.allSettled(lookups)
      .then(() => Promise.all(lookups))
      .then(() => resolve([]), reject);
  });
}
