import { oneLine } from '../shared/text';
import { after, backoffS } from '../shared/time';
import { nextPart, type EarlierRuns, type FrameOutcome } from './frames';
import type { ConfiguredState, Frame, Reply, StreamState } from './state';

/* How a stream changes when a frame has ended. */

/** Faster than anyone reads, and slow enough for a platform's rate limit. */
const PROGRESS_GAP_S = 0.5;
const RETRY = { firstS: 0.5, mostS: 60 };
/**
 * The pause after a frame that reached no channel. A worker that lacks the channel says so at once, which would
 * otherwise make a tight loop. While the slot is open, the pause counts from the frame's start, so as to lose no time.
 * After that it counts from the frame's end, because a stream can continue as new only between frames.
 */
const UNREACHED_GAP_S = 1;

/** Ends the refreshes. On an owned channel the slot is closed too, since no host will do that. */
export function detach<S extends StreamState>(state: S): S {
  if (state.slot !== 'open') return { ...state, status: 'detached' };
  return { ...state, status: 'detached', slot: state.channel?.owned ? 'closing' : 'gone' };
}

function withoutSlot(state: ConfiguredState): ConfiguredState {
  return { ...state, status: 'detached', slot: 'gone' };
}

/** Ends the stream once no more of its reply will be sent. `fault` says why, if some of it is left. */
function endStream(state: ConfiguredState, reply: Reply, fault?: string): ConfiguredState {
  const rest = reply.sent > 0 ? 'The rest was not sent' : 'It was not sent';
  const notes = [reply.doubted && 'It may or may not have been shown.', fault && `${rest}: ${fault}`].filter(Boolean);
  if (reply.kind === 'apology') {
    const reason = ['No answer came in time, so an apology was due.', ...notes].join(' ');
    return { ...state, reply, status: 'abandoned', reason };
  }
  const status = reply.doubted ? 'unknown_delivery' : fault ? 'failed' : 'delivered';
  return { ...state, reply, status, reason: notes.join(' ') || null };
}

function afterRefresh(state: ConfiguredState, frame: Frame, outcome: FrameOutcome, now: number): ConfiguredState {
  const unknown = outcome.kind === 'lost' || outcome.kind === 'unknown_outcome';
  // The first frame may have posted the slot's message, and another try could post a second one.
  if (unknown && state.channel.postsSlot && state.slotRef === undefined) return withoutSlot(state);
  if (!('at' in outcome)) return state;
  if (outcome.slot !== undefined) state = { ...state, slotRef: outcome.slot };
  if (frame.dueAt !== null) state = { ...state, lateMs: Math.max(outcome.began - frame.dueAt, 0) };
  if (outcome.kind === 'refused') return withoutSlot(state);
  // A report can be decided long after its frame ended, when the workers were down in between.
  const triedAt = Math.max(frame.startedAt, Math.min(outcome.at, now));
  if (outcome.kind !== 'done') return { ...state, triedAt };
  const unbroken = frame.startedAt <= after(state.shownAt, state.channel.idleS);
  return { ...state, triedAt, shownAt: unbroken ? triedAt : state.shownAt, refreshes: state.refreshes + 1 };
}

function afterClose(state: ConfiguredState, outcome: FrameOutcome): ConfiguredState {
  const tryLater = outcome.kind === 'retryable_failed' && state.channel.owned && !state.reply;
  if (outcome.kind === 'unreached' || tryLater) return { ...state, status: 'detached', slot: 'left' };
  return state.channel.invalidates ? { ...state, slot: 'forgetting' } : withoutSlot(state);
}

function afterReplyPart(
  state: ConfiguredState,
  reply: Reply,
  frame: Frame,
  outcome: FrameOutcome,
  now: number,
): ConfiguredState {
  if (outcome.kind === 'unreached' || outcome.kind === 'severed') return state;
  const hookMessage = 'message' in outcome && outcome.message ? ` (${oneLine(outcome.message, 300)})` : '';
  if (outcome.kind === 'refused') {
    return frame.hook === 'finish'
      ? withoutSlot(state)
      : endStream(state, reply, `the channel refused it${hookMessage}.`);
  }
  if (outcome.kind === 'retryable_failed') {
    const failures = reply.failures + 1;
    if (failures >= state.channel.maxAttempts) return endStream(state, reply, `every try failed${hookMessage}.`);
    return {
      ...state,
      reply: { ...reply, failures },
      retryAt: after(now, backoffS(failures, RETRY.firstS, RETRY.mostS)),
    };
  }
  // A part that may or may not have arrived counts as sent, so that it is never shown twice.
  const part = nextPart(state, reply);
  const sent = reply.sent + part.length;
  const reopen = reply.reopen === undefined ? undefined : part.reopen;
  const rest = { ...reply, sent, reopen, failures: 0, doubted: reply.doubted || outcome.kind !== 'done' };
  const via = state.via ?? (frame.hook === 'finish' ? 'stream' : 'message');
  const next: ConfiguredState = { ...state, slot: 'gone', via, reply: rest };
  return sent < reply.text.length ? next : endStream(next, rest);
}

function afterThrottle(state: ConfiguredState, frame: Frame, until: number): ConfiguredState {
  if (frame.purpose !== 'refresh') return { ...state, retryAt: until };
  if (frame.dueAt === null) return { ...state, progressIsNew: true, progressAt: until };
  return { ...state, nextTickAt: until };
}

export function afterFrame(before: ConfiguredState, outcome: FrameOutcome, now: number): ConfiguredState {
  const { frame, reply } = before;
  if (!frame) return before;
  let state: ConfiguredState = { ...before, frame: null };

  if (outcome.kind === 'throttled') return afterThrottle(state, frame, outcome.until);
  if (outcome.kind === 'severed') state = detach(state);
  if (outcome.kind === 'unreached') {
    if (reply && now >= reply.giveUpAt) return endStream(state, reply, 'no worker for the channel took it up in time.');
    state = { ...state, retryAt: after(state.slot === 'open' ? frame.startedAt : now, UNREACHED_GAP_S) };
  }
  switch (frame.purpose) {
    case 'refresh':
      return afterRefresh(
        frame.progress ? { ...state, progressAt: after(now, PROGRESS_GAP_S) } : state,
        frame,
        outcome,
        now,
      );
    case 'close':
      return afterClose(state, outcome);
    case 'invalidate':
      return withoutSlot(state);
    case 'reply':
      return reply ? afterReplyPart(state, reply, frame, outcome, now) : state;
  }
}

/** Brings a run that was made by a Reset up to date with what the runs before it had sent. */
export function afterReset(before: ConfiguredState, earlier: EarlierRuns): ConfiguredState {
  const state: ConfiguredState = { ...before, frame: null, checkedRunId: earlier.runId };
  if (earlier.replied) {
    const status = state.reply?.kind === 'apology' ? 'abandoned' : 'unknown_delivery';
    return {
      ...state,
      status,
      reason: 'The workflow was reset after its reply had been started, so it was not sent again.',
    };
  }
  return earlier.closed ? withoutSlot(state) : state;
}
