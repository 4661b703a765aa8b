import type { Logger } from '@temporalio/common';
import type { ChannelOptions, Language, Rate } from '../config/channel-options';
import type { JsonObject } from '../domain/shared/json';
import type { FrameCall } from '../domain/streams/frames';

/**
 * How Parley speaks to one platform. This part only describes the platform, and `load` gives the part that calls it.
 *
 * @example
 * const pager: Connector = {
 *   platform: 'pager',
 *   cards: { maxLength: 500, buttons: 0, links: true },
 *   load: async () => ({ show: async (to, card) => void (await page(to, `${card.body} ${card.link?.url}`)) }),
 * };
 * export default defineConfig({ channels: { pager: { connector: pager } }, people: { mia: { pager: '555-0100' } } });
 */
export interface Connector {
  /** The key of a person's address in `people`. */
  platform: string;
  /** True where one process must hold the connection: the worker that is started with `--channel NAME`. */
  exclusive?: boolean;
  /** Names the bot, where two channels cannot share one. */
  account?: { option: string; value: string };
  cards: CardAbilities;
  /** True where a stream's slot is a message that its first frame posts, as with `messageSlots`. */
  postsSlot?: boolean;
  defaults?: ChannelOptions & { language?: Language };
  /** What a chat may be sent. Chats with the same `key` share the limit. Default: no limit. */
  rateOf?(chat: string): Rate & { key?: string };
  /** Loads the platform's SDK. It opens no connection. */
  load(host: ConnectorHost): Promise<ConnectorClient>;
}

export interface CardAbilities {
  /** The longest `body` that a card can show. A longer one is cut, and can then be decided only on its page. */
  maxLength: number;
  /** How many buttons fit. With 0, a card lists numbered options for a typed reply. */
  buttons: number;
  /** True where people cannot reply at all, so that every card links to its page. */
  links?: boolean;
}

/**
 * The calls to a platform. Each succeeds by returning. It throws `RetryableActionError` or `ThrottledError` if nothing
 * was sent, and `ActionRefusedError` if trying again is pointless. Any other error means that it may have been sent.
 */
export interface ConnectorClient {
  /** Tests the credentials. An `ActionRefusedError` at start stops the worker. */
  check?(): Promise<void>;
  /** Starts to hand in messages and clicks. Only the owner of an `exclusive` channel calls it. A throw stops the worker. */
  listen?(): Promise<void>;
  /** Answers `POST /v1/channels/NAME/PLATFORM`, which has no other guard: check the platform's signature. */
  handle?(request: PlatformRequest): Promise<object>;
  /** Posts a card, and gives what `update` will need to find it. `follows` is the card whose outcome this one tells. */
  show(chat: string, card: Card, options: { signal: AbortSignal; follows?: string }): Promise<string | undefined>;
  /** Rewrites a card. Without it, the outcome is sent as a new card. */
  update?(ref: string, card: Card, options: { signal: AbortSignal }): Promise<void>;
  /** Puts one frame of a stream on the platform. */
  write?(frame: FrameCall, signal: AbortSignal): Promise<FrameResult>;
  /** Answers a message directly, when Temporal is away. With it, `host.message` does not throw. */
  apologise?(message: ChatMessage): Promise<void>;
  close?(): Promise<void> | void;
}

/** `unreached`: there is no connection. `severed`: the slot can no longer be trusted. Neither sent anything. */
export type FrameResult = 'done' | 'unreached' | 'severed' | { slot: string };

/** What Parley offers a connector. */
export interface ConnectorHost {
  /** The channel's name. */
  channel: string;
  log: Pick<Logger, 'info' | 'warn' | 'error'>;
  /** Resolves once Temporal has the message. Acknowledge it to the platform only then. */
  message(message: ChatMessage): Promise<void>;
  /** Resolves once Temporal has the click, or it is known to change nothing. */
  click(click: Click): Promise<void>;
  connected(): void;
  /** With `slotsLost`, the channel's open streams are detached. With `forGood`, this process stops serving it. */
  disconnected(reason: string, options?: { slotsLost?: boolean; forGood?: boolean }): void;
  /** Counts a message that the connector sent by itself against the chat's rate. */
  countExtra(chat: string): void;
}

/** A question or an action, as a person sees it. All of it is plain text: escape it as the platform requires. */
export interface Card {
  title: string;
  /** Written by an agent or by the host. Set it apart, so that it cannot pass for `status`. */
  body: string;
  /** Parley's own lines: who has decided, and how it ended or how to reply. */
  status: string[];
  buttons: CardButton[];
  link?: { label: string; url: string };
}

export interface CardButton {
  label: string;
  /** At most 64 ASCII characters. Hand it back in the click. */
  value: string;
  style?: 'primary' | 'danger';
}

export interface ChatMessage {
  /** Unique on the channel, and the same when the platform delivers the message again. */
  id: string;
  /** For a person's own chat with the bot, their user id. */
  chat: string;
  group: boolean;
  user: string;
  text: string;
  /** The text of the message that this one quotes or replies to. */
  quoted?: string;
  /** The platform's name for the reply slot, where that is not `id`. */
  requestId?: string;
  /** The message as the platform sent it. */
  raw: JsonObject;
}

export interface Click {
  /** The same when the platform delivers the click again. */
  id: string;
  chat: string;
  user: string;
  /** The button's `value`. */
  value: string;
  /** The card, as `show` names it. */
  ref?: string;
  /** Tells this person alone what came of the click. `counted` is true where the card is about to show it anyway. */
  tell(text: string, counted: boolean): Promise<unknown>;
}

export interface PlatformRequest {
  headers: Record<string, string | string[] | undefined>;
  body: Buffer;
}
