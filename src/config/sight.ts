import type { Log } from '../domain/shared/log';
import type { ApprovalConfig, Group } from './approvals';
import { groupName, userName } from '../domain/approvals/names';
import { sightOf, type Reader } from '../domain/approvals/sight';
import { causeOf } from '../domain/shared/failures';
import { lookUp } from '../domain/shared/json';
import type { Resource } from '../domain/shared/resource';
import { membersOf, namesCovering } from './groups';
import { withinDeadline } from './deadline';

/* Asks the host's groups what the rule of who may see a resource leaves open. */

/** Undefined if `reader` may not see the resource, or else the reader with the groups that let them. May throw a 503. */
export async function admitted(
  config: ApprovalConfig,
  reader: Reader,
  resource: Resource,
): Promise<Reader | undefined> {
  const sight = sightOf(reader, resource);
  if (sight.kind !== 'if_member' || !reader.subject) return sight.kind === 'allowed' ? reader : undefined;
  const configured = sight.groups.filter((group) => lookUp(config.groups, group)).map(groupName);
  const names = await namesCovering(config, reader.subject, configured);
  return names.length > 0 ? { ...reader, names } : undefined;
}

/** How long outsiders wait for a group: up to `most` after it fell silent, and from then on `least`. */
const PATIENCE_MS = { most: 1000, least: 25 };

/** What this process knows of one group's function. It never lets anybody see anything. */
interface Standing {
  /** Its last answer. */
  members?: Set<string>;
  /** When the first lookup since that answer began. */
  silentSince?: number;
  logged?: boolean;
  /** The lookup of this turn of the event loop, which all the readers that one event wakes can share. */
  lookup?: Promise<Set<string>>;
}

const standings = new WeakMap<Group, Standing>();

function ask(config: ApprovalConfig, name: string, standing: Standing): Promise<Set<string>> {
  if (standing.lookup) return standing.lookup;
  standing.silentSince ??= Date.now();
  setImmediate(() => (standing.lookup = undefined));
  return (standing.lookup = membersOf(config, name).then((members) => {
    [standing.silentSince, standing.logged] = [undefined, false];
    return (standing.members = new Set(members));
  }));
}

export interface NameQuery {
  /** Default: all that are configured. */
  groups?: string[];
  /** Whether being in this group would add to what the person is about to be shown. */
  matters: (name: string) => Promise<boolean>;
  /** Hears of each group that was not waited for, although the person may be in it after all. */
  onUnchecked?: (group: string) => void;
}

/**
 * The `user:` and `group:` names of a person, for a list or the feed. A group that is slow or failing holds up only its
 * own people: those in its last answer or, if it has never answered, those who have no session and so must be staff.
 * They wait for it if it `matters`, and get a 503 if it fails.
 */
export async function namesOf(
  { config, log }: { config: ApprovalConfig; log?: Log },
  { subject, sessionIds }: { subject: string; sessionIds: readonly string[] },
  { groups = Object.keys(config.groups ?? {}), matters, onUnchecked }: NameQuery,
): Promise<string[]> {
  async function isIn(name: string): Promise<boolean> {
    const group = lookUp(config.groups, name) ?? [];
    if (typeof group !== 'function') return group.some((id) => String(id) === subject);
    const standing = standings.get(group) ?? {};
    standings.set(group, standing);
    const answer = ask(config, name, standing).then((members) => members.has(subject));
    const deadline = Math.max((standing.silentSince ?? Date.now()) + PATIENCE_MS.most, Date.now() + PATIENCE_MS.least);
    try {
      return await withinDeadline(deadline, () => answer);
    } catch (error) {
      const cause = causeOf(error instanceof Error && error.cause ? error.cause : error);
      if (!standing.logged) log?.warn(`The group "${name}" is slow or failing, so its work waits`, { cause });
      standing.logged = true;
      const mayBeMember = standing.members?.has(subject) ?? sessionIds.length === 0;
      if (!mayBeMember) onUnchecked?.(name);
      return mayBeMember && (await matters(groupName(name))) && answer;
    }
  }
  const isMember = await Promise.all(groups.map(isIn));
  return [userName(subject), ...groups.filter((_name, index) => isMember[index]).map(groupName)];
}
