import type { Alarm } from '../shared/flow';
import { after } from '../shared/time';
import { answerDeadline, withReply, type ConfiguredState, type Frame } from './state';

/* When the next frame is due, and what it is. */

/** How long a frame waits for a worker. After that it is dropped, and the stream works out again what to send. */
export const PICKUP_S = 5;
/**
 * Where the stream would only send the same frame again, it waits up to this many times as long, to do less in an
 * outage.
 */
const LONG_PICKUP_FACTOR = 3;
/** The shortest wait for a worker, even when the slot is about to end. */
const MIN_PICKUP_S = 1;

function ceilingAt({ createdAt, channel }: ConfiguredState): number {
  return after(createdAt, channel.ceilingS);
}

/**
 * When the next refresh is due. Refreshes are timed from the opening, so they do not drift, and missed ones are
 * skipped.
 */
export function tickAfter({ createdAt, channel }: ConfiguredState, now: number): number {
  const period = after(0, channel.refreshS);
  return createdAt + (Math.floor(Math.max(now - createdAt, 0) / period) + 1) * period;
}

/**
 * The last moment at which the slot counts as alive. For a refresh, it is enough that earlier ones reached the hook.
 * For the reply they must have succeeded, because a platform may acknowledge a frame to a dead slot that nobody will
 * see.
 */
function aliveUntil(state: ConfiguredState): number {
  return Math.min(after(state.reply ? state.shownAt : state.triedAt, state.channel.idleS), ceilingAt(state) - 1);
}

export function nextAlarm(state: ConfiguredState): Alarm | undefined {
  // A frame in flight always ends by its own timeouts, so no timer is needed meanwhile.
  if (state.frame) return undefined;
  if (state.reply || state.slot === 'closing' || state.slot === 'forgetting') {
    return { at: state.retryAt, label: 'Try the channel again' };
  }
  const alarms = [{ at: answerDeadline(state), label: 'Apologise if there is no answer' }];
  if (state.slot === 'open') {
    alarms.push({ at: ceilingAt(state), label: 'Close the slot' }, { at: state.nextTickAt, label: 'Refresh the slot' });
    if (state.progressIsNew) alarms.push({ at: state.progressAt, label: 'Show new progress' });
  }
  const next = alarms.reduce((first, alarm) => (alarm.at < first.at ? alarm : first));
  return next.at === Infinity ? undefined : next;
}

/** The time by which a worker must have begun a frame that starts now. */
function startDeadline(state: ConfiguredState, now: number): number {
  const { reply, slot, channel } = state;
  const { pickupS = PICKUP_S } = channel;
  const waitUntil = (at: number): number =>
    Math.max(after(now, pickupS), Math.min(at, after(now, LONG_PICKUP_FACTOR * pickupS)));
  if (slot !== 'open') return waitUntil(reply?.giveUpAt ?? now);
  const wanted = reply ? now : Math.min(after(now, channel.refreshS), answerDeadline(state));
  return Math.max(after(now, MIN_PICKUP_S), Math.min(waitUntil(wanted), aliveUntil(state)));
}

function startFrame(
  state: ConfiguredState,
  purpose: Frame['purpose'],
  hook: Frame['hook'],
  now: number,
): ConfiguredState {
  const startBy = startDeadline(state, now);
  const dueAt = purpose === 'refresh' && state.nextTickAt <= now ? Math.max(state.nextTickAt, state.createdAt) : null;
  const frame = { purpose, hook, startedAt: now, startBy, progress: state.progressIsNew, dueAt };
  return { ...state, frame, frames: state.frames + 1, progressIsNew: false };
}

/**
 * Starts the frame that is due. Frames start only here, and an alarm is handled after every stored command, so no
 * refresh can start after a `finish` or a `stop` was received.
 */
export function onAlarm(state: ConfiguredState, now: number): ConfiguredState {
  const alarm = nextAlarm(state);
  if (!alarm || alarm.at > now) return state;

  if (!state.reply && !state.stopping && now >= answerDeadline(state)) {
    state = withReply(state, 'apology', state.channel.apologyText, now);
  }
  if (state.slot === 'open' ? now > aliveUntil(state) : state.slot === 'left') state = { ...state, slot: 'closing' };

  if (state.slot === 'closing') return startFrame(state, 'close', 'finish', now);
  if (state.slot === 'forgetting') return startFrame(state, 'invalidate', 'invalidate', now);
  if (state.reply) return startFrame(state, 'reply', state.slot === 'open' ? 'finish' : 'send', now);
  return { ...startFrame(state, 'refresh', 'refresh', now), nextTickAt: tickAfter(state, now) };
}
