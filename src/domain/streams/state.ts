import type { Verdict } from '../shared/commands';
import type { Resource } from '../shared/flow';
import type { JsonObject } from '../shared/json';
import { after } from '../shared/time';
import { DEFAULT_REPLY_TIMEOUT_S, type CreateStream } from './requests';
import type { ChannelSettings, Inbound } from './settings';

export const STREAM_STATUSES = [
  'open',
  'detached',
  'delivered',
  'unknown_delivery',
  'failed',
  'stopped',
  'abandoned',
] as const;

export type StreamStatus = (typeof STREAM_STATUSES)[number];

export interface Stream extends Resource<StreamStatus> {
  channel: string;
  stream_id: string;
  request_id: string;
  reply_to: string;
  session_id: string | null;
  /** How many refreshes the channel has confirmed. */
  refreshes: number;
  /** How long after its due time the latest scheduled refresh reached the channel's hook. */
  refresh_late_s: number;
  /** How the answer or apology went, or may have gone: in the slot, or as a fresh message. */
  via: 'stream' | 'message' | null;
  /** The answer, from the moment it is accepted. For an abandoned stream, the apology. */
  text: string | null;
  /** Why it ended otherwise than with its answer delivered. */
  reason: string | null;
}

/** The `data` of a `channel.message` event. The host answers by finishing `stream`. */
export interface ChannelMessage {
  channel: string;
  /** Without the mention of the bot. */
  text: string;
  /** The platform's id for the person who wrote. */
  sender: string;
  /** The message as the platform sent it. */
  message: JsonObject;
  stream: Stream;
}

export type Slot =
  | 'open'
  /** It is owed a final frame with `ceilingText`. */
  | 'closing'
  /** That frame could not be sent. It is tried again before the reply. */
  | 'left'
  /** It is owed `invalidate`. */
  | 'forgetting'
  | 'gone';

/** The one call of a channel's hook that is in flight. */
export interface Frame {
  purpose: 'refresh' | 'close' | 'invalidate' | 'reply';
  hook: 'refresh' | 'finish' | 'send' | 'invalidate';
  startedAt: number;
  /** A worker that takes it up after this time must not call the hook. */
  startBy: number;
  /** True for a refresh that carries new progress. */
  progress: boolean;
  /** For a refresh that the schedule called for, when it was due. */
  dueAt: number | null;
}

/** What the stream ends by saying. */
export interface Reply {
  kind: 'answer' | 'apology';
  text: string;
  /** How much of `text` has gone, where it takes several parts. */
  sent: number;
  /** Present once it is known to be split as Markdown: what the next part begins with. Release 0.1.0 cut by bytes. */
  reopen?: string;
  /** True once a part may or may not have arrived. */
  doubted: boolean;
  /** Retryable failures of the current part. */
  failures: number;
  /** When to stop waiting for a worker that serves the channel. */
  giveUpAt: number;
}

/** The question or action that an agent waits for, and what it said first. */
export interface Pause {
  waitingOn: string;
  text: string;
}

export interface StreamState {
  id: string;
  workflowId: string;
  /** Begins each idempotency key. No other stream has it, and a Reset does not change it. */
  key: string;
  createdAt: number;
  request: CreateStream;
  /** Null until a worker has been asked, for a stream that began without settings. */
  channel: ChannelSettings | null;
  /** Null once it has been handed to the host, or if a host opened the stream. */
  inbound: Inbound | null;
  group: boolean;

  status: StreamStatus;
  via: Stream['via'];
  reason: string | null;
  refreshes: number;
  lateMs: number;

  slot: Slot;
  /** The platform's name for a slot that the first frame made by posting a message. */
  slotRef?: string;
  /** Present once the agent has paused with the slot open, which is then closed with this. */
  question?: Pause;
  /** Present once the agent has paused: what it said at later pauses that has yet to be sent as messages. */
  asides?: Pause[];
  nextTickAt: number;
  /** When a refresh last reached the channel's hook, whatever came of it. */
  triedAt: number;
  /** The end of the unbroken run of confirmed refreshes that began at the opening. */
  shownAt: number;
  progress: string;
  /** True until `progress` has been put in a frame. */
  progressIsNew: boolean;
  /** The earliest time for a frame of new progress. */
  progressAt: number;

  frame: Frame | null;
  /** How many frames have been started. */
  frames: number;
  /** The earliest time for a frame that closes the slot or carries the reply. */
  retryAt: number;
  reply: Reply | null;
  /** Not null once told to stop: the commands whose verdicts wait for the frame in flight. */
  stopping: Pick<Verdict, 'id' | 'at'>[] | null;
  /** A run made by Reset that has already taken account of what the runs before it did. */
  checkedRunId: string | null;
}

/** A state whose settings are known. */
export type ConfiguredState = StreamState & { channel: ChannelSettings };

export function isConfigured(state: StreamState): state is ConfiguredState {
  return state.channel !== null;
}

export function isFinal(status: StreamStatus): boolean {
  return status !== 'open' && status !== 'detached';
}

/** The time that is `reply_timeout_s` after `from`. */
export function replyDeadline({ request }: StreamState, from: number): number {
  return after(from, request.reply_timeout_s ?? DEFAULT_REPLY_TIMEOUT_S);
}

/** When the stream apologises for want of an answer. An agent that has paused waits for people, and has no deadline. */
export function answerDeadline(state: StreamState): number {
  return state.asides ? Infinity : replyDeadline(state, state.createdAt);
}

export function withReply<S extends StreamState>(state: S, kind: Reply['kind'], text: string, now: number): S {
  const reply = { kind, text, sent: 0, doubted: false, failures: 0, giveUpAt: replyDeadline(state, now) };
  return { ...state, reply };
}
