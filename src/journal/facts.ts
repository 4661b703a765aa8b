import type { AnyFlow } from '../temporal/flows';
import { isProvisional, type Action } from '../domain/actions/resource';
import { audienceOf, isAction } from '../domain/approvals/audience';
import { userName } from '../domain/approvals/names';
import { nameOnChannel } from '../domain/chats/flow';
import type { Clarification } from '../domain/clarifications/resource';
import type { ListItem } from '../domain/journal/lists';
import { decisionOf } from '../domain/journal/summary';
import { spellingsOf, storedText } from '../domain/journal/words';
import type { Resource } from '../domain/shared/flow';
import { isRecord } from '../domain/shared/json';
import type { StartOptions } from '../domain/shared/record';
import type { StreamSettings } from '../domain/streams/settings';
import type { Stream } from '../domain/streams/state';
import type { Subagent } from '../domain/subagents/resource';
import { authorKey } from '../store';
import type { Relation, ResourceRow } from '../store/journal-tables';

/* What the journal looks resources up by. */

/** The fields that some flows' resources have. */
type Fields = Partial<
  Pick<Action, 'code' | 'customer' | 'arguments' | 'prompt' | 'expires_at' | 'timeline'> &
    Pick<Action, 'proposed_arguments' | 'idempotency_key' | 'ref'> &
    Pick<
      Clarification,
      'questions' | 'context' | 'response' | 'to' | 'cancelled_by' | 'cancel_operator' | 'cancel_reason'
    > &
    Pick<Stream, 'channel' | 'reply_to'> &
    Pick<Subagent, 'agent'>
>;

export function hasEnded(flow: AnyFlow, resource: Resource, closed: boolean): boolean {
  if (resource.status === 'unknown_outcome') return false;
  return closed || (flow.settled(resource) && !isProvisional(resource));
}

export function codeOf(resource: Resource): string {
  const { code, agent } = resource as Fields;
  return code ?? agent ?? '';
}

export function expiryOf(resource: Resource): number | null {
  return Date.parse((resource as Fields).expires_at ?? '') || null;
}

export function listItemOf(flow: AnyFlow, resource: Resource): ListItem {
  const { id, workflow_id, status, created_at } = resource;
  const { customer } = resource as Fields;
  return {
    id,
    workflow_id,
    status,
    created_at,
    ...flow.summarise(resource),
    ...(customer && { customer_id: customer.id }),
  };
}

export function decisionColumnsOf(resource: Resource): Pick<ResourceRow, 'decision' | 'decision_ms'> {
  const { decision = '', ms = null } = (isAction(resource) && decisionOf(resource)) || {};
  return { decision, decision_ms: ms };
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  if (typeof value === 'number') return spellingsOf(value);
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** What was asked and answered, and by whom. Only what every reader of the resource is shown: no metadata and no notes. */
function contentOf(resource: Resource): unknown[] {
  const { customer, prompt, context, questions = [], response, timeline = [], ...fields } = resource as Fields;
  return [
    [customer?.id, audienceOf(resource).addressedTo, prompt, context],
    [fields.arguments, fields.proposed_arguments, fields.idempotency_key, fields.ref],
    timeline.map(({ by, operator, previous_prompt }) => [by, operator, previous_prompt]),
    questions.map(({ title, prompt, options }) => [
      title,
      prompt,
      options.map((each) => [each.label, each.description]),
    ]),
    response?.answers.map(({ custom_text, value }) => [custom_text, value]),
    [response?.reason, response?.by, response?.operator],
    [fields.cancel_reason, fields.cancelled_by, fields.cancel_operator],
  ];
}

/** With a payload codec, only what the journal keeps in the clear anyway is searchable. */
export function searchTextOf(item: ListItem, resource: Resource, hidden: boolean): string {
  const content = hidden ? [] : [item.text, contentOf(resource)];
  return storedText(textsIn([item.id, item.session_id, codeOf(resource), content]));
}

export function userKey(subject: string): string {
  return authorKey(userName(subject));
}

export interface Person {
  person: string;
  relation: Relation;
}

/** Whom a command's body names as its sender. */
export function sendersIn(body: unknown): string[] {
  return isRecord(body) ? [body.by, body.operator].filter((each) => typeof each === 'string') : [];
}

/** Who wrote a stream's message, or whom a host's stream answers. */
function correspondentsOf(resource: Resource, start: StartOptions | undefined): (string | undefined)[] {
  const { channel, reply_to } = resource as Fields;
  if (!start || channel === undefined || reply_to === undefined) return [];
  const { subject, inbound } = (start.carried?.state ?? start.settings ?? {}) as Partial<StreamSettings>;
  if (subject !== undefined) return [subject];
  // 0.2.0 stored no subject.
  if (inbound?.kind === 'agent') return [inbound.customer];
  if (inbound?.kind === 'host') return [nameOnChannel(channel, inbound.sender)];
  return inbound ? [] : [reply_to, nameOnChannel(channel, reply_to)];
}

/** What a history tells of people that its resource does not. */
export interface Traces {
  start?: StartOptions;
  /** Everybody who sent it a command, also one that was refused or is yet to be judged. */
  senders: Set<string>;
}

export function peopleOf(resource: Resource, { start, senders }: Traces): Person[] {
  const { customer, response, to, cancelled_by, cancel_operator, timeline = [] } = resource as Fields;
  const { addressedTo, waitingFor, anyone, excluded } = audienceOf(resource);
  const counted = (event: string): boolean => event !== 'denied' && event !== 'unchecked';
  const deciders = timeline.filter(({ event }) => counted(event)).flatMap(({ by }) => by ?? []);
  const mentioned = [
    response?.operator,
    cancel_operator,
    ...senders,
    ...timeline.flatMap(({ event, by, operator }) => [operator, counted(event) ? undefined : by]),
  ];
  const keysOf = (subjects: (string | null | undefined)[]): string[] =>
    subjects.flatMap((each) => each ?? []).map(userKey);
  const keys: Record<Relation, string[]> = {
    customer: keysOf([customer?.id]),
    responder: [...keysOf([response?.by, cancelled_by]), ...(to?.length === 1 ? to.map(authorKey) : [])],
    correspondent: keysOf(correspondentsOf(resource, start)),
    voter: deciders.filter((subject) => subject !== customer?.id).map(userKey),
    mentioned: keysOf(mentioned),
    reader: addressedTo.map(authorKey),
    awaited: anyone ? keysOf([customer?.id]) : waitingFor.map(authorKey),
    excluded: excluded.map(userKey),
  };
  return Object.entries(keys).flatMap(([relation, people]) =>
    [...new Set(people)].map((person) => ({ person, relation: relation as Relation })),
  );
}
