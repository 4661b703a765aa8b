import { activityInfo, heartbeat, log } from '@temporalio/activity';
import type { ParleyClient } from '../../client';
import { contextOf } from '../../client/parley-client';
import { resourcesOf } from '../../client/resources';
import { hasHostReceivers, hasPeople } from '../../config/connectors';
import { ballotOf } from '../../connectors/shared/cards';
import { PHRASES } from '../../connectors/shared/phrases';
import {
  isOverheard,
  MAX_MESSAGE_BYTES,
  type ChatMemory,
  type ChatReport,
  type ReceivedMessage,
  type RoomCursor,
} from '../../domain/chats/flow';
import type { ChatAddress } from '../../domain/connectors/resources';
import { causeOf } from '../../domain/shared/failures';
import { cutToBytes, KIB } from '../../domain/shared/text';
import { ChatRoom } from './chat-room';
import { ChatStreams } from './chat-streams';
import { findAddressee, LookupError, offerMessage, senderOf, type Found } from './typed-replies';

const MAX_PROGRESS_BYTES = 20 * KIB;
/** Each report of progress is a signal in the stream's history. */
const PROGRESS_EVERY_MS = 1000;
/** After any of these, the slot is about to be closed. */
const CLOSING_KINDS = ['message.user', 'message.member', 'turn.waiting', 'room.activity'];

/** Shows a member's growing reply in the slot of the message that it answers. It never throws: a lost draft is harmless. */
async function showDrafts(parley: ParleyClient, { id, slot }: RoomCursor, forS: number): Promise<void> {
  if (!slot) return;
  let shownAt = 0;
  try {
    for await (const event of parley.rooms.followWithDrafts(
      id,
      { after: slot.seq },
      { signal: AbortSignal.timeout(Math.ceil(forS * 1000)) },
    )) {
      if (CLOSING_KINDS.includes(event.kind)) return;
      if (event.kind !== 'draft' || Date.now() < shownAt + PROGRESS_EVERY_MS) continue;
      shownAt = Date.now();
      await parley.streams.progress(slot.streamId, { text: cutToBytes(event.payload.text, MAX_PROGRESS_BYTES) });
    }
  } catch {
    // The slot has closed, or the worker is stopping. Only the final text counts.
  }
}

type Routed = Pick<ChatReport, 'room' | 'passedOn' | 'repeated'>;

/** Each is safe to retry. */
export interface ChatActivities {
  /** `waiting` is null if that could not be found out. */
  parleyFindWaiting(
    address: ChatAddress,
    message: ReceivedMessage,
    cards: string[],
    passedOnAt: number,
    repeated?: ChatMemory['repeated'],
    replies?: Pick<ChatMemory, 'passedOnIds' | 'room'>,
  ): Promise<{ waiting: Found | null; ended: string[] }>;
  /** Gives a message to what waits for its sender, or else to the channel's agent, its room or the host. */
  parleyRouteMessage(
    address: ChatAddress,
    message: ReceivedMessage,
    waiting: Found | null,
    room: RoomCursor | null,
  ): Promise<Routed>;
  parleyRelay(address: ChatAddress, room: RoomCursor): Promise<RoomCursor>;
  parleyEndedCards(cards: string[]): Promise<string[]>;
  parleySay(address: ChatAddress, key: string, text: string): Promise<void>;
}

const HEARTBEAT_MS = 2000;
/** These span about eight seconds. */
const LOOKUP_ATTEMPTS = 5;

/** Throws, for a retry, while `work` has failed only briefly. After that it gives undefined, so that the sender is told. */
function unlessHostIsAway<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (!(error instanceof LookupError) || activityInfo().attempt < LOOKUP_ATTEMPTS) throw error;
    log.warn('The sender of a message could not be looked up, and was asked to try again', {
      cause: causeOf(error.cause),
    });
    return undefined;
  });
}

/** A chat waits for each piece of its work, so a killed worker must be noticed soon. Quick work sends no heartbeat. */
async function withHeartbeat<T>(work: Promise<T>): Promise<T> {
  const timer = setInterval(heartbeat, HEARTBEAT_MS);
  return work.finally(() => clearInterval(timer));
}

/** A message as an agent reads it: after whatever it quotes, as `> ` lines. */
export function promptFor({ text, quoted = '' }: Pick<ReceivedMessage, 'text' | 'quoted'>): string {
  return cutToBytes(`${quoted.replace(/^(?=.)/gm, '> ')}\n\n${text}`.trim(), MAX_MESSAGE_BYTES) || '[empty message]';
}

async function route(
  parley: ParleyClient,
  streams: ChatStreams,
  received: ReceivedMessage,
  waiting: Found | null,
  room: RoomCursor | null,
): Promise<Routed> {
  const { context, channel } = streams;
  const { options } = channel;
  const phrases = PHRASES[channel.language];
  const { subject } = (await unlessHostIsAway(senderOf(streams, received.user))) ?? {};
  const message = { ...received, subject };
  if (!waiting || subject === undefined) {
    await streams.answer(message, phrases.unavailable);
    return { room };
  }

  const reply = await offerMessage(parley, streams, message, subject, waiting);
  if (reply !== undefined) {
    await streams.answer(message, reply);
    return { room, repeated: waiting.is === 'unclear' && waiting.question !== undefined ? waiting.ids[0] : undefined };
  }
  if (options.room) {
    const post = { text: promptFor(message), by: subject };
    const cursor = await new ChatRoom(parley, streams).post(options.room, message, post, room);
    if (cursor?.slot?.streamId === streams.idOf(message.id)) void showDrafts(parley, cursor, channel.settings.ceilingS);
    return { room: cursor, passedOn: true };
  }
  const isAwaited = waiting.is !== 'nobody' || waiting.isAwaited === true;
  if (options.agent !== undefined) {
    await streams.open(message, { kind: 'agent', agent: options.agent, prompt: promptFor(message), customer: subject });
  } else if (!hasHostReceivers(context.config) && (isAwaited || hasPeople(context.config))) {
    // Nothing else would answer: this channel only carries cards.
    const doubt = waiting.is === 'unclear' && waiting.why === 'several' ? phrases.several : phrases.unclear;
    if (isOverheard(message) && waiting.is === 'nobody') return { room };
    await streams.answer(message, isAwaited ? doubt : phrases.nothingWaits(message.user));
    return { room };
  } else {
    await streams.open(message, { kind: 'host', text: message.text, sender: message.user, message: message.raw ?? {} });
  }
  return { room, passedOn: true };
}

export function chatActivities(running: Promise<ParleyClient>): ChatActivities {
  async function inChat<T>(
    address: ChatAddress,
    work: (parley: ParleyClient, streams: ChatStreams) => Promise<T>,
  ): Promise<T> {
    const parley = await running;
    return withHeartbeat(work(parley, new ChatStreams(contextOf(parley), address)));
  }

  return {
    parleyFindWaiting: (address, message, cards, passedOnAt, repeated, replies = { room: null }) =>
      inChat(address, async (parley, streams) => {
        const memory = { cards, passedOnAt, repeated, ...replies };
        const found = await unlessHostIsAway(findAddressee(parley, streams, message, memory));
        return found ?? { waiting: null, ended: [] };
      }),
    parleyRouteMessage: (address, message, waiting, room) =>
      inChat(address, (parley, streams) => {
        // A history of 0.2.0 holds a list here. Its sender is asked to try again, unless the list is empty.
        const found = Array.isArray(waiting) ? (waiting.length > 0 ? null : ({ is: 'nobody' } as const)) : waiting;
        return route(parley, streams, message, found, room);
      }),
    parleyRelay: (address, room) => inChat(address, (parley, streams) => new ChatRoom(parley, streams).relay(room)),
    async parleyEndedCards(cards) {
      const resources = resourcesOf(contextOf(await running));
      const found = await withHeartbeat(Promise.all(cards.map((id) => resources.read(id))));
      return cards.filter((_id, index) => !found[index] || ballotOf(found[index].resource) === null);
    },
    async parleySay(address, key, text) {
      await new ChatStreams(contextOf(await running), address).say(key, text);
    },
  };
}
