import type { ParleyClient } from '../../client';
import { cardsId, cardsKey, ConnectorResources, type Decidable } from '../../client/connectors';
import { namesOf } from '../../client/groups';
import { offerReply } from '../../client/replies';
import { statusOf } from '../../client/shared/call';
import { promptOf, revisionOf, turnOf } from '../../connectors/shared/cards';
import { subjectOf } from '../../connectors/shared/people';
import { PHRASES } from '../../connectors/shared/phrases';
import { isWaitingFor } from '../../domain/approvals/audience';
import type { Cards } from '../../domain/cards/state';
import { nameOnChannel, type ReceivedMessage } from '../../domain/chats/flow';
import { ParleyError } from '../../domain/shared/errors';
import { oneLine } from '../../domain/shared/text';
import { timestamp } from '../../domain/shared/time';
import type { ChatStreams } from './chat-streams';

/** Something that a message could decide, as its card showed it. */
export interface Waiting {
  id: string;
  revision: number;
}

/** A quick reply can overtake the report that its card was sent. */
const SENDING_S = 3;
const READS_AT_ONCE = 10;

export async function senderOf(
  { context, channel }: ChatStreams,
  user: string,
): Promise<{ subject: string; mapped: boolean }> {
  const subject = await subjectOf(context.config, channel, user);
  return { subject: subject ?? nameOnChannel(channel.name, user), mapped: subject !== undefined };
}

/** The chat's card for the resource's current turn, if the person could have read all of it before they wrote. */
async function cardSeen(
  { context, address }: ChatStreams,
  resource: Decidable,
  receivedAt: number,
): Promise<Cards['cards'][number] | undefined> {
  const inChat = ({ cards }: Cards): Cards['cards'] =>
    cards.filter(
      ({ channel, chat, turn }) => channel === address.channel && chat === address.chat && turn === turnOf(resource),
    );
  const cards = await ConnectorResources.of(context).cards.watch(
    cardsId(cardsKey(context.taskQueue, resource.id)),
    {},
    async (watch) => {
      await watch.until(
        (each) => !inChat(each).some(({ status }) => status === 'pending' || status === 'failed'),
        SENDING_S,
      );
      return inChat(watch.resource);
    },
  );
  return cards.find(({ status, at, cut, decides }) => status === 'sent' && at <= receivedAt && decides && !cut);
}

/** Sorts the resources whose cards a chat has shown into those that wait for this sender, and those that have ended. */
export async function findWaiting(
  streams: ChatStreams,
  message: ReceivedMessage,
  ids: string[],
): Promise<{ waiting: Waiting[]; ended: string[] }> {
  const resources = ConnectorResources.of(streams.context);
  const ended: string[] = [];
  // A message that already has its stream has been dealt with, and is being delivered again.
  if (await resources.streams.find({ workflowId: streams.idOf(message.id) })) return { waiting: [], ended };

  const { subject, mapped } = await senderOf(streams, message.user);
  const names = await namesOf(streams.context.config, subject);
  const found: Decidable[] = [];
  for (let start = 0; start < ids.length; start += READS_AT_ONCE) {
    const reads = ids.slice(start, start + READS_AT_ONCE).map(async (id) => {
      const resource = (await resources.read(id))?.resource;
      if (!resource || turnOf(resource) === null) return void ended.push(id);
      const card = isWaitingFor(resource, subject, names)
        ? await cardSeen(streams, resource, message.receivedAt)
        : undefined;
      if (card && (mapped || card.origin)) found.push(resource);
    });
    await Promise.all(reads);
  }
  const quoted = oneLine((message.quoted ?? '').replace(/^> ?/gm, ''), Infinity);
  const meant = found.filter((resource) => quoted.includes(oneLine(promptOf(resource), Infinity)));
  // A quotation of anything else, such as a card that has ended, says that the reply is about none of these.
  const waiting = quoted === '' ? found : meant;
  return {
    waiting: waiting.slice(0, 2).map((resource) => ({ id: resource.id, revision: revisionOf(resource) })),
    ended,
  };
}

/** Gives what to tell the sender if their message decided the one thing that waits for them. */
export async function offerMessage(
  parley: ParleyClient,
  streams: ChatStreams,
  message: ReceivedMessage,
  by: string,
  { id, revision }: Waiting,
): Promise<string | undefined> {
  const phrases = PHRASES[streams.channel.language];
  const reply = { text: message.text, by, revision, received_at: timestamp(message.receivedAt) };
  try {
    const outcome = await offerReply(parley, id, reply, { idempotencyKey: streams.idOf(message.id) });
    if (outcome.decision === 'unclear' || outcome.decision === 'none') return undefined;
    return statusOf(outcome) === 202 ? phrases.queued : phrases.counted;
  } catch (error) {
    if (!(error instanceof ParleyError) || error.status >= 429) throw error;
    return error.code === 'stale' ? phrases.stale : undefined;
  }
}
