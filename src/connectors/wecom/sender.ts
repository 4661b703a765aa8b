import { createHash, randomUUID } from 'node:crypto';
import { classify, RetryableActionError } from '../../domain/shared/failures';
import { cutToBytes } from '../../domain/shared/text';
import type { FrameCall } from '../../domain/streams/frames';
import type { ConnectorHost, FrameResult } from '../connector';
import { Recent } from '../shared/recent';
import type { Connection, Link } from './connection';
import { classified } from './failures';
import { withoutPings } from './messages';
import { WECOM_FRAME_BYTES } from './options';

/** Blank text does not close a bubble, so an empty answer shows as this. */
const EMPTY_ANSWER = '（没有内容）';
/** Long enough to ride out a redial, and short enough to leave a frame's timeout for its acks. */
const LINK_WAIT_MS = 5000;
/** An ack names only its `req_id`. For this long after one went missing, the next to come may be that one, late. */
const LATE_ACK_MS = 10_000;

/** What is known of a bubble. */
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
  private readonly bubbles = new Recent<Bubble>();
  private readonly groups = new Recent<{ requestId: string; link?: Link }>();

  constructor(
    private readonly connection: Connection,
    private readonly host: ConnectorHost,
  ) {}

  /** Notes a group's latest `req_id`, which can carry a message when a push is refused. */
  heardFrom(group: string, requestId: string): void {
    this.groups.set(group, { requestId, link: this.connection.link });
  }

  async write(call: FrameCall): Promise<FrameResult> {
    const needsSlot = call.hook !== 'send' && call.purpose !== 'close';
    if (needsSlot && !this.vouchesFor(call)) return 'severed';
    const link = await this.connection.linkWithin(Math.min(call.startBy - Date.now(), LINK_WAIT_MS));
    if (!link) return 'unreached';

    const text = call.text.trim() === '' ? EMPTY_ANSWER : withoutPings(call.text);
    if (call.hook === 'refresh') await this.writeBubble(link, call, text, false);
    if (call.hook === 'finish') await this.finish(link, call, text);
    if (call.hook === 'send') await this.send(link, call.replyTo, text, call.group ? call.requestId : undefined);
    return 'done';
  }

  /** Sends a message that answers no request. */
  async push(chat: string, text: string): Promise<void> {
    const link = await this.connection.linkWithin(LINK_WAIT_MS);
    if (!link) throw new RetryableActionError('WeCom is not connected');
    await this.send(link, chat, text);
  }

  /** Answers a message in one frame, with no stream behind it. */
  async answerAtOnce(requestId: string, text: string, link = this.connection.link): Promise<void> {
    await link?.client.replyStream({ headers: { req_id: requestId } }, randomUUID(), text, true).catch((error) => {
      throw classified(error, 'send');
    });
  }

  /** Whether an ack for this slot would mean that the user saw the frame. */
  private vouchesFor({ openedAt, purpose, streamId }: FrameCall): boolean {
    const { link } = this.connection;
    if (!link || openedAt < link.since) return false;
    return purpose !== 'reply' || Date.now() > (this.bubbles.get(streamId)?.ackLostAt ?? 0) + LATE_ACK_MS;
  }

  private async writeBubble({ client }: Link, call: FrameCall, text: string, last: boolean): Promise<void> {
    const bubble = this.bubbles.get(call.streamId) ?? { showing: [], ackLostAt: 0 };
    try {
      await client.replyStream({ headers: { req_id: call.requestId } }, call.streamId, text, last);
    } catch (rejection) {
      const error = classified(rejection, call.hook);
      const unknown = classify(error) === undefined;
      if (unknown)
        this.bubbles.set(call.streamId, { showing: [...bubble.showing, digest(text)], ackLostAt: Date.now() });
      throw error;
    }
    if (last) this.bubbles.delete(call.streamId);
    else this.bubbles.set(call.streamId, { ...bubble, showing: [digest(text)] });
  }

  /** WeCom drops a final frame that equals the one before it, so a different one goes between the two. */
  private async finish(link: Link, call: FrameCall, text: string): Promise<void> {
    if (this.bubbles.get(call.streamId)?.showing.includes(digest(text))) {
      const between = `${cutToBytes(text, WECOM_FRAME_BYTES - 3)}${text.endsWith('…') ? '.' : '…'}`;
      this.host.countExtra(call.replyTo);
      await this.writeBubble(link, call, between, false).catch((error: unknown) => {
        throw classify(error) ? error : new RetryableActionError('The final frame was held back', { cause: error });
      });
    }
    await this.writeBubble(link, call, text, true);
  }

  /** A group may refuse a push. The message then goes as a reply to its latest request, or else to `groupRequestId`. */
  private async send(link: Link, chat: string, content: string, groupRequestId?: string): Promise<void> {
    try {
      await link.client.sendMessage(chat, { msgtype: 'markdown', markdown: { content } });
    } catch (rejection) {
      const error = classified(rejection, 'send');
      const latest = this.groups.get(chat) ?? (groupRequestId ? { requestId: groupRequestId } : undefined);
      if (!latest || classify(error)?.outcome !== 'refused') throw error;
      this.host.countExtra(chat);
      await this.answerAtOnce(latest.requestId, content, link);
      if (latest.link !== link)
        throw new Error('It went on a request from an earlier connection, so its ack proves nothing', {
          cause: rejection,
        });
    }
  }
}
