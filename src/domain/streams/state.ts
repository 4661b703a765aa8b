import type { Verdict } from '../shared/commands';
import type { Resource } from '../shared/flow';
import type { JsonObject } from '../shared/json';
import { after } from '../shared/time';
import { DEFAULT_REPLY_TIMEOUT_S, type CreateStream } from './requests';
import type { ChannelSettings, Inbound } from './settings';

/*
 * A stream keeps a chat platform's reply slot alive by writing to it, one frame at a time. Its statuses:
 *
 * - open: the slot is refreshed on a schedule, and the reply will go into it.
 * - detached: the slot is gone, and the reply will go as a fresh message.
 * - delivered, unknown_delivery, failed: the answer was shown, may have been shown, or was not shown.
 * - abandoned: no answer came in time, so the reply was an apology.
 * - stopped: the caller will reply by itself, or an operator ended the stream.
 *
 * All but the first two are final. `Slot` follows the slot itself, which may need frames after its refreshes end.
 */

export const STREAM_STATUSES = [
  'open',
  'detached',
  'delivered',
  'unknown_delivery',
  'failed',
  'stopped',
  'abandoned',
] as const;

/** A stream is `open` or `detached` until its reply is sent. Every other status is final. */
export type StreamStatus = (typeof STREAM_STATUSES)[number];

/** A chat platform's reply slot, kept alive until its answer comes. */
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
  /** Why the stream ended without its answer being delivered. */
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

type Slot =
  | 'open'
  /** It still needs a final frame, with `ceilingText`. */
  | 'closing'
  /** The closing frame could not be sent. It is tried again before the reply. */
  | 'left'
  /** It still needs `invalidate`. */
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

/** The last thing that the stream sends. */
export interface Reply {
  kind: 'answer' | 'apology';
  text: string;
  /** How many characters of `text` have been sent. A long reply goes in several parts. */
  sent: number;
  /** The Markdown that the next part must begin with. Absent for a reply that is cut by bytes, as release 0.1.0 did. */
  reopen?: string;
  /** Absent for a reply that is split with no regard for code blocks in lists, as release 0.2.0 did. */
  nestedFences?: boolean;
  /** True if the delivery of any part is unknown. */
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
  /** The prefix of each frame's idempotency key. It is unique to the stream, and a Reset does not change it. */
  key: string;
  createdAt: number;
  request: CreateStream;
  /** The channel's settings. If the creator passed none, this is null until a worker has given them. */
  channel: ChannelSettings | null;
  /** The message that opened the stream. Null once the host has been told of it, or if a host opened the stream. */
  inbound: Inbound | null;
  /** Who wrote the message that it answers. It is carried to later runs, so that an erasure finds them. */
  subject?: string;
  group: boolean;

  status: StreamStatus;
  via: Stream['via'];
  reason: string | null;
  refreshes: number;
  lateMs: number;

  slot: Slot;
  /** The platform's id for the slot, where the first frame created it by posting a message. */
  slotRef?: string;
  /** The pause that the slot is closed with. Absent unless the agent paused while the slot was open. */
  question?: Pause;
  /** The texts of later pauses, which wait to be sent as messages. Absent until the agent first pauses. */
  asides?: Pause[];
  nextTickAt: number;
  /** When a refresh last reached the channel's hook, whatever came of it. */
  triedAt: number;
  /** When the last successful refresh ended, counting only those with no gap over `idleS` since the opening. */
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
  /** The `stop` commands whose verdicts wait for the frame in flight. Null unless the stream has been told to stop. */
  stopping: Pick<Verdict, 'id' | 'at'>[] | null;
  /** The id of the last reset run that has looked up what the runs before it sent. */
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
