import type { ChannelOptions, Language, Rate } from '../channel-options';
import type { JsonObject } from '../../domain/shared/json';
import type { FrameCall } from '../../domain/streams/frames';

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
  /** The option that identifies the bot, and its value. Two channels with the same account are refused. */
  account?: { option: string; value: string };
  cards: CardAbilities;
  /** True where a reply has no slot until its first frame posts a message, as with `messageSlots`. */
  postsSlot?: boolean;
  /** The channel's options where the configuration gives none. */
  defaults?: ChannelOptions & { language?: Language };
  /** Whether an address in `people` is a chat that several people read. A card there never holds a link. */
  isGroup?(chat: string): boolean;
  /** What a chat may be sent. Chats with the same `key` share the limit. Default: no limit. */
  rateOf?(chat: string): ChatRate;
  /** How many edits the whole app may make. Answers and outcomes get them before progress does. Default: no limit. */
  editRate?: Rate;
  /** True where a message's size is counted after `&`, `<` and `>` have been escaped as in HTML. */
  escapes?: boolean;
  /** How long the platform keeps a click for an owner that is away. After a longer gap, people are asked to click again. */
  keepsClicksS?: number;
  /** True where a group can be given a new id, which the client reports with `host.moved`. */
  groupsMove?: boolean;
  /** Loads the platform's SDK. It opens no connection. */
  load(host: ConnectorHost): Promise<ConnectorClient>;
}

export interface ChatRate extends Rate {
  key?: string;
  /** A second limit, over a longer time. */
  sustained?: Rate;
}

/** What can be said of a platform without calling it. */
export type ConnectorTraits = Omit<Connector, 'load'>;

/** What a card can hold on this platform. */
export interface CardAbilities {
  /** The longest `body` that a card can show. A longer one is cut, and can then be decided only on its page. */
  maxLength: number;
  /** How many buttons fit. With 0, a card lists numbered options for a typed reply. */
  buttons: number;
  /** True where people cannot reply at all, so that every card links to its page. */
  links?: boolean;
  /** True where a bot in a group hears replies to its messages, but may not hear a mention. */
  needsReply?: boolean;
}

/**
 * The calls to a platform. Each succeeds by returning. It throws `RetryableActionError` or `ThrottledError` if nothing
 * was sent, and `ActionRefusedError` if trying again is pointless. Any other error means that it may have been sent.
 */
export interface ConnectorClient {
  /** Tests the credentials. An `ActionRefusedError` at start stops the worker. */
  check?(): Promise<void>;
  /**
   * For `parley check`, in place of `check`: tests the credentials and the bot's settings, and changes nothing. With
   * `mayBeOwned`, another process may hold the channel's connection, and must not lose it.
   */
  inspect?(options: { mayBeOwned: boolean }): Promise<Finding[]>;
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
  /** Asks a sender to try again, when Temporal cannot take their message. If it is given, `host.message` does not throw. */
  apologise?(message: ChatMessage): Promise<void>;
  close?(): Promise<void> | void;
}

/** One line of `parley check`. */
export interface Finding {
  /** Such as `credentials`. */
  about: string;
  status: 'ok' | 'warn' | 'fail';
  /** What was found, and the way out. */
  text: string;
}

/**
 * `done`, or `{ slot }` with the name of the message that the frame posted. The other two say that nothing was sent:
 * `unreached` because there is no connection, and `severed` because the slot can no longer be trusted.
 */
export type FrameResult = 'done' | 'unreached' | 'severed' | { slot: string };

/** What Parley offers a connector. */
export interface ConnectorHost {
  /** The channel's name. */
  channel: string;
  log: Record<'info' | 'warn' | 'error', (message: string, details?: Record<string, unknown>) => void>;
  /** Resolves once Temporal has the message. Acknowledge it to the platform only then. */
  message(message: ChatMessage): Promise<void>;
  /** Resolves once Temporal has the click, or it is known to change nothing. */
  click(click: Click): Promise<void>;
  /** This and `disconnected` set the channel's state, which its route and the metrics show. */
  connected(): void;
  /**
   * With `slotsLost`, the channel's open streams are detached. With `forGood`, this process stops serving it. `since` is
   * when the connection was last known to work, if that is not now.
   */
  disconnected(reason: string, options?: { slotsLost?: boolean; forGood?: boolean; since?: number }): void;
  /** Counts a message that the connector sent by itself against the chat's rate. */
  countExtra(chat: string): void;
  /** Tells a sender why their message did nothing, once for each `id`. Only a worker's host has this and `moved`. */
  turnAway?(message: Pick<ChatMessage, 'id' | 'chat' | 'group'>, why: Unusable): Promise<void>;
  /**
   * A group has a new id. It keeps its first name, session and room. The cards that it has `lost` are sent again.
   * `announced` is true for news that the platform delivers until it has been taken.
   */
  moved?(move: { from: string; to: string; announced?: boolean; lost: (ref: string) => boolean }): Promise<void>;
}

/** A message that names no sender, that a program sent for them, that was changed, or that holds nothing to read. */
export type Unusable = 'anonymous' | 'automatic' | 'edited' | 'unreadable';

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

/** One of a card's buttons. */
export interface CardButton {
  label: string;
  /** At most 64 ASCII characters. Hand it back in the click. */
  value: string;
  style?: 'primary' | 'danger';
}

/** What a person wrote to the bot. */
export interface ChatMessage {
  /** Unique on the channel, and the same when the platform delivers the message again. */
  id: string;
  /** For a person's own chat with the bot, their user id. */
  chat: string;
  group: boolean;
  /** In a group, true if it mentions the bot or replies to it. Any other message there decides nothing. */
  addressed?: boolean;
  user: string;
  /** Without the bot's mention. Anybody else's is written `@name`. */
  text: string;
  /** The text of the message that this one quotes or replies to. */
  quoted?: string;
  /** The message that this one replies to, named as `show` names a card. */
  repliesTo?: string;
  /**
   * When the person sent it, in milliseconds since 1970. Set it if the platform can deliver a message late, so that a
   * "yes" never confirms a card that was shown after it. Default: now.
   */
  writtenAt?: number;
  /** The platform's name for the reply slot, where that is not `id`. */
  requestId?: string;
  /** The message as the platform sent it. */
  raw: JsonObject;
}

/** A person's press of a card's button. */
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
