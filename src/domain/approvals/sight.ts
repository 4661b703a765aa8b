import type { Resource } from '../shared/resource';
import { audienceOf, isAction } from './audience';
import { groupName, groupsIn, userName, type Entitlement } from './names';

/*
 * Who may see a resource. `GET`, lists, the feed, cards and links all go by `sightOf`. The journal has the same rule
 * in SQL, as `visibleTo`, and a test holds the two equal.
 */

/** Somebody who may see only some resources. To them, any other looks as if it did not exist. */
export interface Reader {
  sessionIds: string[];
  /** Resources outside any session, such as rooms. */
  ids: string[];
  /** The person. Null for whoever is in a chat of several people. Absent for the agent that works in these sessions. */
  subject?: string | null;
  /** The `group:` names that are known to cover the person. */
  names?: string[];
}

/**
 * - Whoever has a session sees all of it, except for a question that is put to others.
 * - Whoever a question or an opened stage names sees that resource from any session.
 * - An action's customer sees it only through its session, since two shops may each have a customer "42".
 */
export function sightOf(reader: Reader, resource: Resource & { session_id?: string | null }): Entitlement {
  const { sessionIds, ids, subject, names = [] } = reader;
  const { addressedTo } = audienceOf(resource);
  const hasSession = resource.session_id ? sessionIds.includes(resource.session_id) : ids.includes(resource.id);
  const isPrivate = !isAction(resource) && addressedTo.length > 0;
  if (hasSession && (!isPrivate || subject === undefined)) return { kind: 'allowed' };

  if (typeof subject !== 'string' || (isAction(resource) && subject === resource.customer.id))
    return { kind: 'denied' };
  const groups = groupsIn(addressedTo);
  const isNamed = addressedTo.includes(userName(subject)) || groups.some((group) => names.includes(groupName(group)));
  if (isNamed) return { kind: 'allowed' };
  return groups.length > 0 ? { kind: 'if_member', groups } : { kind: 'denied' };
}

/**
 * The reader of a card or a link, which names one resource and no session. It stands for the session if it is in the
 * chat where that began, or is for the customer, or for somebody whom the host picked where the resource names nobody.
 */
export function holderOf(
  resource: Resource & { session_id: string },
  subject: string | null,
  inOrigin = false,
): Reader {
  const hasSession =
    inOrigin ||
    !isAction(resource) ||
    subject === resource.customer.id ||
    (!resource.approval && resource.custom_authorization === true);
  return { sessionIds: hasSession ? [resource.session_id] : [], ids: [], subject };
}
