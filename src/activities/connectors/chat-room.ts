import { log } from '@temporalio/activity';
import type { ParleyClient } from '../../client';
import { resourcesOf, type FlowResources } from '../../client/resources';
import { chatId, chatOfRoom, chatRoomId } from '../../temporal/chat-ids';
import { commandId } from '../../client/resources/commands';
import type { ConnectorOptions } from '../../config/channel-options';
import { isOverheard, nameOnChannel, type ReceivedMessage, type RoomCursor } from '../../domain/chats/flow';
import { createRoomBody, roomCommands } from '../../domain/rooms/bodies';
import type { Posted } from '../../domain/rooms/ledger';
import type { RoomEvent } from '../../domain/rooms/log';
import { isRefusal } from '../../domain/shared/errors';
import { causeOf } from '../../domain/shared/failures';
import { parse } from '../../domain/shared/shape';
import type { ChatStreams } from './chat-streams';
import { pauseText } from './frames';

/** A chat is one thread of its room, so that the members remember it and a new message supersedes the last. */
const THREAD = 'chat';
/** Replies are sent in order. Each is given this long to be delivered, and then the next is sent regardless. */
const IN_ORDER_S = 10;
/** A relay stops after this long, well within its activity's timeout. The next one goes on from there. */
const RELAY_MS = 30_000;

/** Markdown that counts only at the start of a line: a fence, a table, a heading, a quotation or a list. */
const STARTS_WITH_BLOCK = /^(```|~~~|[|>]|(#+|[-*+]|\d+\.) )/;

/** The kinds of event that a chat is told of. */
export const RELAYED_KINDS = ['message.member', 'turn.waiting', 'turn.failed', 'turn.deferred', 'room.activity'];

function saidAfter({ said }: RoomCursor, { kind, payload, created_at }: RoomEvent): RoomCursor['said'] {
  if (kind === 'message.member' && payload.thread_id === THREAD)
    return { at: Date.parse(created_at), taskId: payload.task_id };
  return kind === 'turn.waiting' && payload.task_id === said?.taskId
    ? { ...said, waitingOn: payload.waiting_on }
    : said;
}

/** The room of one chat. Every method is safe to retry. */
export class ChatRoom {
  private readonly resources: FlowResources;

  constructor(
    private readonly parley: ParleyClient,
    private readonly streams: ChatStreams,
  ) {
    this.resources = resourcesOf(streams.context);
  }

  /** Posts a person's message, and opens the stream that the first reply to it will finish. */
  async post(
    settings: NonNullable<ConnectorOptions['room']>,
    message: ReceivedMessage,
    post: { text: string; by: string },
    before: RoomCursor | null,
  ): Promise<RoomCursor | null> {
    const streamId = await this.streams.open(message, { kind: 'room' });
    let posted: { id: string; seq: number };
    try {
      posted = await this.postInOpenRoom(settings, message, post, chatOfRoom(before?.id ?? '')?.number ?? 0);
    } catch (error) {
      if (!isRefusal(error, 'invalid_request', 'too_large', 'backlog_full', 'needs_database')) throw error;
      log.error("A chat's room refused a message", { channel: this.streams.address.channel, cause: causeOf(error) });
      await this.finish(streamId, this.streams.channel.settings.apologyText);
      return before;
    }
    const { id, seq } = posted;
    let cursor = before?.id === id ? before : null;
    // A repeat of a message that was dealt with long ago.
    if (cursor && seq <= cursor.seq) return cursor;
    if (cursor?.slot) cursor = await this.relay(cursor, seq);
    const unanswered = (cursor ?? before)?.slot;
    if (unanswered && unanswered.streamId !== streamId) await this.finish(unanswered.streamId, '');
    return { id, seq: cursor?.seq ?? seq, said: cursor?.said, slot: { streamId, seq } };
  }

  /** Passes on what the room has logged since `from`, and before `beforeSeq`. */
  async relay(from: RoomCursor, beforeSeq = Infinity): Promise<RoomCursor> {
    const stopAt = Date.now() + RELAY_MS;
    const { items } = await this.parley.rooms.events(from.id, { after: from.seq }, { waitS: 1 });
    let cursor = from;
    for (const event of items) {
      if (event.seq >= beforeSeq || Date.now() > stopAt) break;
      const slot = cursor.slot && cursor.slot.seq < event.seq ? cursor.slot : null;
      const text = await this.textOf(event, slot !== null);
      if (text !== undefined) await this.deliver(event.event_id, text, slot?.streamId);
      cursor = {
        ...cursor,
        seq: event.seq,
        said: saidAfter(cursor, event),
        slot: slot && text !== undefined ? null : cursor.slot,
      };
    }
    return cursor;
  }

  /** What the chat is shown of an event. Blank text only closes the slot. */
  private async textOf(event: RoomEvent, hasSlot: boolean): Promise<string | undefined> {
    const { context, channel } = this.streams;
    if (!('thread_id' in event.payload) || event.payload.thread_id !== THREAD) return undefined;
    switch (event.kind) {
      case 'message.member':
        // Under a lead, one member usually answers, and the person is talking to one bot.
        return channel.options.room?.routing === 'lead'
          ? event.payload.text
          : `${event.payload.handle}:${STARTS_WITH_BLOCK.test(event.payload.text) ? '\n\n' : ' '}${event.payload.text}`;
      case 'turn.waiting':
        return hasSlot ? pauseText(context, channel, '', event.payload.waiting_on) : undefined;
      case 'turn.failed':
      case 'turn.deferred':
        // When the lead fails to route, the room falls back on its members.
        return event.payload.lead_routing && event.kind === 'turn.failed' ? undefined : channel.settings.apologyText;
      case 'room.activity':
        return hasSlot && event.payload.status !== 'superseded' ? '' : undefined;
      default:
        return undefined;
    }
  }

  private async deliver(key: string, text: string, slotId: string | undefined): Promise<void> {
    if ((slotId !== undefined && (await this.finish(slotId, text))) || text === '') return;
    await this.parley.streams.get(await this.streams.say(key, text), { waitS: IN_ORDER_S });
  }

  /** False if the stream has already ended in some other way. */
  private async finish(streamId: string, text: string): Promise<boolean> {
    try {
      await this.parley.streams.finish(streamId, { text }, { waitS: text === '' ? 0 : IN_ORDER_S });
      return true;
    } catch (error) {
      if (isRefusal(error, 'not_active', 'not_found')) return false;
      throw error;
    }
  }

  private async postInOpenRoom(
    settings: NonNullable<ConnectorOptions['room']>,
    message: ReceivedMessage,
    post: { text: string; by: string },
    firstNumber: number,
  ): Promise<{ id: string; seq: number }> {
    const { context, address } = this.streams;
    const { rooms } = this.resources;
    const room = parse(createRoomBody, { name: nameOnChannel(address.channel, address.chat), ...settings });
    const metadata = { channel: address.channel, ...(isOverheard(message) && { overheard: true }) };
    const body = parse(roomCommands.post, { ...post, thread_id: THREAD, metadata });
    const stamp = { id: commandId('post', body, true, message.id), at: message.receivedAt };

    for (let number = firstNumber; ; number++) {
      const id = chatRoomId(chatId(context.taskQueue, address), number);
      const known = await this.parley.rooms
        .get(id)
        .catch((error: unknown) => (isRefusal(error, 'not_found') ? undefined : Promise.reject(error as Error)));
      if (known?.status === 'closed') continue;
      if (!known) await rooms.start({ ...rooms.plan(room, {}), workflowId: id });
      const posted = (await rooms.send(id, 'post', body, {}, { stamp })).result as Posted | undefined;
      if (!posted) throw new Error('The room has not taken the message yet');
      return { id, seq: posted.seq };
    }
  }
}
