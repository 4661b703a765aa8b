import type { Task } from '../shared/flow';
import { byteLength, cutToBytes } from '../shared/text';
import type { ChannelSettings } from './settings';
import { firstPart, type Part } from './split';
import type { ConfiguredState, Frame, Reply } from './state';

/** One call of a channel's hook, with all that its worker needs. */
export interface FrameCall extends Pick<Frame, 'purpose' | 'hook' | 'startBy'> {
  channel: string;
  streamId: string;
  requestId: string;
  replyTo: string;
  idempotencyKey: string;
  text: string;
  timeoutS: number;
  openedAt: number;
  /** Whether `replyTo` is known to be a group. */
  group: boolean;
  /** True for a refresh that is only there to show new progress. */
  progress?: boolean;
  /** The platform's id for the slot, where an earlier frame created it. */
  slot?: string;
  /** For a closing frame: the question or action that the paused agent waits for. */
  waitingOn?: string;
}

export type FrameOutcome =
  /** The hook was called at `began`, and ended at `at`. A `message` is the hook's own, and safe to show. */
  | {
      kind: 'done' | 'refused' | 'retryable_failed' | 'unknown_outcome';
      began: number;
      at: number;
      message?: string;
      /** The platform's id for the slot, if this frame created it. */
      slot?: string;
    }
  /** Nothing was sent, because of the platform's rate limit. This does not count as a failed try. */
  | { kind: 'throttled'; until: number }
  /** The hook was not called: no worker that can reach the channel took the frame up in time. */
  | { kind: 'unreached' }
  /** Nothing was sent, because the connection that opened the slot was lost, so the slot may be dead. */
  | { kind: 'severed' }
  /** Its worker went silent, so the hook may have been called. */
  | { kind: 'lost' };

/** Which final frames the runs before an operator's Reset had started. */
export interface EarlierRuns {
  /** The run that the Reset made. */
  runId: string;
  closed: boolean;
  replied: boolean;
}

/** What a refresh's activity needs to work out how it has changed its stream. */
export interface Tally {
  /** How many refreshes were confirmed before this one. */
  refreshes: number;
  /** Null for a refresh that only shows new progress. */
  dueAt: number | null;
}

export interface FrameTask extends Task {
  kind: 'frame';
  call: FrameCall;
  owned: boolean;
  checkedRunId: string | null;
  /** Present for a refresh. */
  tally?: Tally;
  /** Whether Temporal may hand the frame straight to the workflow's own worker, which saves a trip through the queue. */
  eager: boolean;
}

/**
 * A frame's key, such as `reply-3`, is also its activity's id. A reset run reads these to learn what was sent before.
 */
export function purposeOf(key: string): string {
  return key.replace(/-\d+$/, '');
}

type Size = Pick<ChannelSettings, 'frameBytes' | 'escapes'>;

export function bytesOn({ escapes }: Size, text: string): number {
  return byteLength(escapes ? text.replaceAll('&', '&amp;').replace(/[<>]/g, '&lt;') : text);
}

/** `firstPart`, by the channel's own way of counting. */
function partFor(channel: Size, rest: string, reopen?: string, flat?: boolean): Part {
  const { frameBytes = Infinity, escapes } = channel;
  for (let room = frameBytes; ;) {
    // An opening that leaves no room for the text is dropped.
    const part = firstPart(rest, room, escapes && byteLength(reopen ?? '') > room / 2 ? '' : reopen, flat);
    const bytes = bytesOn(channel, part.text);
    if (!escapes || bytes <= frameBytes) return part;
    room = Math.floor((byteLength(part.text) * frameBytes) / bytes);
  }
}

export function cutToFrame(channel: Size, text: string): string {
  return channel.frameBytes === undefined ? text : partFor(channel, text).text;
}

/** As much of what remains of the reply as one frame holds. */
export function nextPart(state: ConfiguredState, reply: Reply): Part {
  const { frameBytes } = state.channel;
  const rest = reply.text.slice(reply.sent);
  if (frameBytes !== undefined && reply.reopen !== undefined)
    return partFor(state.channel, rest, reply.reopen, !reply.nestedFences);
  const text = cutToBytes(rest, frameBytes ?? Infinity);
  return { text, length: text.length, reopen: '' };
}

function contentOf(state: ConfiguredState, frame: Frame): { text: string; name: string } {
  const { channel, progress, reply } = state;
  if (frame.purpose === 'reply' && reply)
    return { text: nextPart(state, reply).text, name: `${frame.hook}-${reply.sent}` };
  if (frame.purpose === 'close')
    return { text: cutToFrame(channel, state.question?.text ?? channel.ceilingText), name: 'close' };
  if (frame.purpose === 'invalidate') return { text: '', name: 'invalidate' };
  const text = cutToFrame(channel, progress.trim() === '' ? channel.placeholder : progress);
  return { text, name: `refresh-${state.frames}-${frame.startedAt}` };
}

export function frameTask(state: ConfiguredState, frame: Frame): FrameTask {
  const { request, channel, checkedRunId } = state;
  const { text, name } = contentOf(state, frame);
  const call = {
    purpose: frame.purpose,
    hook: frame.hook,
    startBy: frame.startBy,
    channel: request.channel,
    streamId: request.stream_id,
    requestId: request.request_id,
    replyTo: request.reply_to,
    idempotencyKey: `${state.key}-${name}`,
    text,
    timeoutS: channel.timeoutS,
    openedAt: state.createdAt,
    group: state.group,
    progress: frame.purpose === 'refresh' && frame.dueAt === null,
    slot: state.slotRef,
    waitingOn: frame.purpose === 'close' ? state.question?.waitingOn : undefined,
  };
  const isRefresh = frame.purpose === 'refresh';
  return {
    kind: 'frame',
    key: `${frame.purpose}-${state.frames}`,
    call,
    owned: channel.owned,
    checkedRunId,
    ...(isRefresh && { tally: { refreshes: state.refreshes, dueAt: frame.dueAt } }),
    // After a frame has had to be tried again, the workflow's own worker may be one that lacks the channel.
    eager: isRefresh && state.retryAt === 0,
  };
}
