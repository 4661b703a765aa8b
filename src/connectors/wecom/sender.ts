import { createHash, randomUUID } from 'node:crypto';
import { ActionRefusedError, classify, RetryableActionError } from '../../domain/shared/failures';
import { isRecord } from '../../domain/shared/json';
import { RecentMap } from '../../domain/shared/recent-map';
import { cutToBytes } from '../../domain/shared/text';
import type { FrameCall } from '../../domain/streams/frames';
import type { ConnectorHost, FrameResult } from '../../config/platforms/connector';
import type { Frame } from '../../domain/streams/state';
import { backoffS } from '../../domain/shared/time';
import { ThrottledError } from '../shared/errors';
import type { Connection, Socket } from './connection';
import { withoutPings } from './messages';
import { WECOM_FRAME_BYTES } from '../../config/platforms/wecom';

/* WeCom does not publish the 8466xx codes. They are as other clients report them. */

const DEAD_SLOT = [846604, 846605, 846608];
/** Too many messages, too many calls, calls too close together, and too many at once. */
const RATE_LIMITED = [846607, 45009, 45011, 45033];
/** WeCom does not say for how long. The pause doubles while a chat is refused, since it may be the hour's limit. */
const PAUSE = { firstS: 0.5, mostS: 60 };
/** Besides the rate limits: the bot is not subscribed, or the frame clashed with another on the same bubble. */
const NOTHING_SENT = [...RATE_LIMITED, 846609, 6000];
/** WeCom's "system busy", which does not say how far it got. */
const BUSY = -1;

/** Turns what the SDK rejects with (the raw ack, or an `Error` where there was none) into what a hook would throw. */
function toConnectorError(rejection: unknown, hook: Frame['hook']): Error {
  if (!isRecord(rejection) || !('headers' in rejection)) {
    const { message = '' } = rejection as Partial<Error>;
    if (message.startsWith('WebSocket not connected')) return new RetryableActionError('WeCom is not connected');
    if (message.startsWith('Reply queue')) return new RetryableActionError('Too many frames wait for this bubble');
    return new Error('WeCom did not acknowledge the frame', { cause: rejection });
  }
  const code = rejection.errcode;
  const said = [`WeCom error ${String(code)}`, { cause: rejection.errmsg }] as const;
  if (typeof code !== 'number' || code === BUSY) return new Error(...said);
  // A refresh is worth trying again after any code, except those which say that its slot is dead.
  if (RATE_LIMITED.includes(code) && hook !== 'refresh') return new ThrottledError(PAUSE.firstS);
  const transient = NOTHING_SENT.includes(code) || (hook === 'refresh' && !DEAD_SLOT.includes(code));
  return transient ? new RetryableActionError(...said) : new ActionRefusedError(...said);
}

/** Blank text does not close a bubble, so an empty answer shows as this. */
const EMPTY_ANSWER = '（没有内容）';
/** Long enough to outlast a reconnection, and short enough to leave a frame's timeout for its acks. */
const SOCKET_WAIT_MS = 5000;
/** An ack does not say which frame it is for. For this long after one went missing, the next may be that one, late. */
const LATE_ACK_MS = 10_000;

/** A bubble is WeCom's reply slot: one message that each frame rewrites. */
interface Bubble {
  /** A digest of each text that it may be showing. There are several after a frame of unknown fate. */
  showing: string[];
  ackLostAt: number;
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('base64');
}

/** Puts a stream's frames on a bot's connection. */
export class Sender {
  private readonly bubbles = new RecentMap<Bubble>();
  private readonly groups = new RecentMap<{ requestId: string; socket?: Socket }>();
  /** How many times in a row each chat has been over WeCom's rate. */
  private readonly refusals = new RecentMap<number>();

  constructor(
    private readonly connection: Connection,
    private readonly host: ConnectorHost,
  ) {}

  /** Notes a group's latest `req_id`, which can carry a message when a push is refused. */
  noteGroupRequest(group: string, requestId: string): void {
    this.groups.set(group, { requestId, socket: this.connection.socket });
  }

  async write(call: FrameCall): Promise<FrameResult> {
    const needsSlot = call.hook !== 'send' && call.purpose !== 'close';
    if (needsSlot && !this.canTrustSlot(call)) return 'severed';
    const socket = await this.connection.socketWithin(Math.min(call.startBy - Date.now(), SOCKET_WAIT_MS));
    if (!socket) return 'unreached';

    const text = call.text.trim() === '' ? EMPTY_ANSWER : withoutPings(call.text);
    if (call.hook === 'refresh') await this.writeBubble(socket, call, text, false);
    if (call.hook === 'finish') await this.paced(call.replyTo, this.finish(socket, call, text));
    if (call.hook === 'send')
      await this.paced(call.replyTo, this.send(socket, call.replyTo, text, call.group ? call.requestId : undefined));
    return 'done';
  }

  /** Sends a message that answers no request. */
  async push(chat: string, text: string): Promise<void> {
    const socket = await this.connection.socketWithin(SOCKET_WAIT_MS);
    if (!socket) throw new RetryableActionError('WeCom is not connected');
    await this.paced(chat, this.send(socket, chat, text));
  }

  /** Answers a message in one frame, with no stream behind it. */
  async answerAtOnce(requestId: string, text: string, socket = this.connection.socket): Promise<void> {
    await socket?.client.replyStream({ headers: { req_id: requestId } }, randomUUID(), text, true).catch((error) => {
      throw toConnectorError(error, 'send');
    });
  }

  private async paced(chat: string, sending: Promise<void>): Promise<void> {
    await sending.catch((error: unknown) => {
      if (!(error instanceof ThrottledError)) throw error;
      const count = (this.refusals.get(chat) ?? 0) + 1;
      this.refusals.set(chat, count);
      throw new ThrottledError(backoffS(count, PAUSE.firstS, PAUSE.mostS));
    });
    this.refusals.delete(chat);
  }

  /** Whether an ack for this slot would mean that the user saw the frame. */
  private canTrustSlot({ openedAt, purpose, streamId }: FrameCall): boolean {
    const { socket } = this.connection;
    if (!socket || openedAt < socket.since) return false;
    return purpose !== 'reply' || Date.now() > (this.bubbles.get(streamId)?.ackLostAt ?? 0) + LATE_ACK_MS;
  }

  private async writeBubble({ client }: Socket, call: FrameCall, text: string, last: boolean): Promise<void> {
    const bubble = this.bubbles.get(call.streamId) ?? { showing: [], ackLostAt: 0 };
    try {
      await client.replyStream({ headers: { req_id: call.requestId } }, call.streamId, text, last);
    } catch (rejection) {
      const error = toConnectorError(rejection, call.hook);
      const unknown = classify(error) === undefined;
      if (unknown)
        this.bubbles.set(call.streamId, { showing: [...bubble.showing, digest(text)], ackLostAt: Date.now() });
      throw error;
    }
    if (last) this.bubbles.delete(call.streamId);
    else this.bubbles.set(call.streamId, { ...bubble, showing: [digest(text)] });
  }

  /** WeCom drops a final frame that equals the one before it, so a different one goes between the two. */
  private async finish(socket: Socket, call: FrameCall, text: string): Promise<void> {
    if (this.bubbles.get(call.streamId)?.showing.includes(digest(text))) {
      const between = `${cutToBytes(text, WECOM_FRAME_BYTES - 3)}${text.endsWith('…') ? '.' : '…'}`;
      this.host.countExtra(call.replyTo);
      await this.writeBubble(socket, call, between, false).catch((error: unknown) => {
        throw classify(error) ? error : new RetryableActionError('The final frame was held back', { cause: error });
      });
    }
    await this.writeBubble(socket, call, text, true);
  }

  /** A group may refuse a push. The message then goes as a reply to its latest request, or else to `groupRequestId`. */
  private async send(socket: Socket, chat: string, content: string, groupRequestId?: string): Promise<void> {
    try {
      await socket.client.sendMessage(chat, { msgtype: 'markdown', markdown: { content } });
    } catch (rejection) {
      const error = toConnectorError(rejection, 'send');
      const latest = this.groups.get(chat) ?? (groupRequestId ? { requestId: groupRequestId } : undefined);
      if (!latest || classify(error)?.outcome !== 'refused') throw error;
      this.host.countExtra(chat);
      await this.answerAtOnce(latest.requestId, content, socket);
      if (latest.socket !== socket)
        throw new Error('It went on a request from an earlier connection, so its ack proves nothing', {
          cause: rejection,
        });
    }
  }
}
