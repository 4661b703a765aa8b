import { log } from '@temporalio/activity';
import pMap from 'p-map';
import { resourcesOf, type Decidable } from '../../client/resources';
import { chatId, chatOfRoom } from '../../temporal/chat-ids';
import { peopleIn } from '../../config/groups';
import type { ClientContext } from '../../client/context';
import { admitted } from '../../config/sight';
import {
  connectorChannel,
  connectorChannels,
  type ConnectorChannel,
  type ConnectorsConfig,
} from '../../config/connectors';
import { testedChannel } from '../../client/chats/inspection';
import { firstNameOf } from '../../client/chats/moves';
import { chatsOf, subjectOf } from '../../client/chats/people';
import { audienceOf } from '../../domain/approvals/audience';
import { distinct } from '../../domain/approvals/names';
import { holderOf, sightOf } from '../../domain/approvals/sight';
import type { LookupProgress, ReadResult, Target } from '../../domain/cards/state';
import { nameOnChannel } from '../../domain/chats/flow';
import type { ChatAddress } from '../../domain/connectors/resources';
import { causeOf } from '../../domain/shared/failures';

/** Few enough that a host's small pool of connections answers each lookup within its time limit. */
const LOOKUPS_AT_ONCE = 10;
/** A read starts no lookup after this long. The next one goes on from there, while the first cards are being sent. */
const LOOKUPS_MS = 2000;
const LOOKUPS_PER_READ = 1000;

/** The chat that a session or a subject of the form `CHANNEL:CHAT` names. */
export function chatNamedBy(config: ConnectorsConfig, name: string): Omit<ChatAddress, 'group'> | undefined {
  const channels = connectorChannels(config).filter(({ connector }) => !connector.cards.links);
  const [channel] = channels
    .map((each) => each.name)
    .filter((each) => name.startsWith(`${each}:`) && name !== `${each}:`)
    .sort((a, b) => b.length - a.length);
  return channel === undefined ? undefined : { channel, chat: name.slice(channel.length + 1) };
}

/** The chat in which a session began. One that its connector cannot tell from a group is taken for one, and gets no link. */
async function originOf(context: ClientContext, sessionId: string): Promise<ChatAddress | undefined> {
  const given = chatNamedBy(context.config, sessionId);
  const channel = given && connectorChannel(context.config, given.channel);
  const named = channel && { channel: channel.name, chat: await firstNameOf(context, channel, given.chat) };
  const workflowId = named ? chatId(context.taskQueue, named) : chatOfRoom(sessionId)?.workflowId;
  if (workflowId === undefined) return undefined;
  const known = (await resourcesOf(context).chats.find({ workflowId }))?.resource;
  if (known) return { channel: known.channel, chat: known.chat, group: known.group };
  return named && { ...named, group: channel.connector.isGroup?.(named.chat) ?? true };
}

function targetOn(
  { name, settings }: ConnectorChannel,
  fields: Omit<Target, 'channel' | 'editable' | 'timeoutS'>,
): Target {
  // Whether a card can be rewritten is known only to the worker that serves the channel. It says so at the first update.
  return { channel: name, editable: true, timeoutS: settings.timeoutS, ...fields };
}

/** A lookup that fails holds up only the cards that depend on it: the resource's next read asks again. */
function unlessFailed<T>(lookup: Promise<T>, message: string, fields: object): Promise<T | undefined> {
  return lookup.catch((error: unknown) => {
    log.warn(message, { ...fields, cause: causeOf(error) });
    return undefined;
  });
}

async function ownTargetsOf(context: ClientContext, subject: string): Promise<Target[] | undefined> {
  const chats = await unlessFailed(chatsOf(context.config, subject), "Could not look up a person's addresses", {
    subject,
  });
  if (!chats) return undefined;
  return pMap(chats, async ({ channel, chat: address }) => {
    const chat = await firstNameOf(context, channel, address);
    const group = channel.connector.isGroup?.(chat) ?? false;
    return targetOn(channel, { chat, subject, group, origin: false, decides: true });
  });
}

/** The subject whose own chat this is. Undefined if the lookup fails. */
function ownerOf(config: ConnectorsConfig, channel: ConnectorChannel, chat: string): Promise<string | undefined> {
  const lookup = subjectOf(config, channel, chat).then((subject) => subject ?? nameOnChannel(channel.name, chat));
  return unlessFailed(lookup, 'Could not look up whose chat it is', { channel: channel.name });
}

/** Whether the chat in which a resource arose may be shown it. False too where that cannot be checked. */
export async function originMaySee(context: ClientContext, resource: Decidable): Promise<boolean> {
  const { config } = context;
  if (sightOf(holderOf(resource, null, true), resource).kind === 'allowed') return true;
  const origin = await originOf(context, resource.session_id);
  const channel = origin && connectorChannel(config, origin.channel);
  const subject = origin && channel && !origin.group && (await ownerOf(config, channel, origin.chat));
  if (!subject) return false;
  const reader = admitted(config, holderOf(resource, subject, true), resource);
  return (await unlessFailed(reader, 'Could not look up a group', { resource: resource.id })) !== undefined;
}

/** Where a waiting resource's cards go: to the chat that it arose in, and to each address of each person it waits for. */
export async function targetsOf(
  context: ClientContext,
  resource: Decidable,
  from: LookupProgress,
): Promise<Pick<ReadResult, 'targets' | 'lookup'>> {
  const { config } = context;
  const { waitingFor, excluded } = audienceOf(resource);
  const named = await Promise.all(
    waitingFor.map((name) => unlessFailed(peopleIn(config, [name]), 'Could not look up a group', { name })),
  );
  const subjects = distinct(named.flatMap((people) => people ?? [])).filter((subject) => !excluded.includes(subject));

  const stopAt = performance.now() + LOOKUPS_MS;
  const page = await pMap(
    subjects.slice(from.done, from.done + LOOKUPS_PER_READ),
    async (subject) => (performance.now() < stopAt ? [await ownTargetsOf(context, subject)] : []),
    { concurrency: LOOKUPS_AT_ONCE },
  );
  const found = page.flat();
  const only = testedChannel(resource);
  const personal = found.flatMap((targets) => targets ?? []).filter(({ channel }) => channel === (only ?? channel));
  const targets = await withOrigin(context, resource, personal, subjects);

  const done = from.done + found.length;
  const failed = from.failed + [...named, ...found, targets].filter((each) => each === undefined).length;
  return { targets: targets ?? personal, lookup: { turn: from.turn, done, failed, more: done < subjects.length } };
}

/** Adds the chat in which the resource arose. Undefined if its owner cannot be looked up. */
async function withOrigin(
  context: ClientContext,
  resource: Decidable,
  personal: Target[],
  subjects: string[],
): Promise<Target[] | undefined> {
  const { config } = context;
  const origin = await originOf(context, resource.session_id);
  const channel = origin && connectorChannel(config, origin.channel);
  if (!origin || !channel) return personal;
  const { chat, group } = origin;
  const own = personal.find((target) => target.channel === channel.name && target.chat === chat);
  if (own) return [{ ...own, origin: true }, ...personal.filter((target) => target !== own)];

  const subject = group ? null : await ownerOf(config, channel, chat);
  if (subject === undefined) return undefined;
  const isAwaited = subject !== null && subjects.includes(subject);
  if (!isAwaited && sightOf(holderOf(resource, subject, true), resource).kind !== 'allowed') return personal;
  const decides = subject === null || audienceOf(resource).anyone || isAwaited;
  return [targetOn(channel, { chat, group, subject, origin: true, decides }), ...personal];
}
