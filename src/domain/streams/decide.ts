import { accept, refuse, type CommandOf } from '../shared/commands';
import { notActive } from '../shared/errors';
import type { Input, Step, Task } from '../shared/flow';
import type { EarlierRuns, FrameOutcome, FrameTask } from './frames';
import { afterFrame, afterReset, detach } from './outcomes';
import type { streamCommands } from './requests';
import { onAlarm, tickAfter } from './schedule';
import type { ChannelSettings } from './settings';
import {
  isConfigured,
  isFinal,
  answerDeadline,
  withReply,
  type ChannelMessage,
  type Pause,
  type Stream,
  type StreamState,
} from './state';
import { viewStream } from './view';

export type AgentTask = Task & { kind: 'agent'; agent: string; prompt: string; sessionId: string; customer?: string };

/** Sends what a paused agent said as a message of its own. */
export type SayTask = Task & { kind: 'say'; channel: string; chat: string; group: boolean; pause: Pause };

export type StreamTask = FrameTask | (Task & { kind: 'settings'; channel: string }) | AgentTask | SayTask;

export type StreamReport =
  /** Null if the worker has no such channel. */
  | { kind: 'settings'; channel: ChannelSettings | null }
  | { kind: 'frame'; outcome: FrameOutcome }
  /** The frame was not sent, because this run was made by a Reset. `earlier` says what the runs before it had sent. */
  | { kind: 'reset'; earlier: EarlierRuns }
  | { kind: 'said' }
  /** Null if the agent failed. */
  | { kind: 'agent'; text: string | null };

export interface StreamTypes {
  state: StreamState;
  resource: Stream;
  commands: typeof streamCommands;
  task: StreamTask;
  report: StreamReport;
}

type StreamCommand = CommandOf<typeof streamCommands>;

export function configure(state: StreamState, channel: ChannelSettings | null): StreamState {
  if (!channel) return { ...state, status: 'failed', reason: 'No such channel is configured on the worker.' };
  // On an owned channel the slot shows nothing until the first frame, so that frame is due at once.
  return { ...state, channel, nextTickAt: channel.owned ? 0 : tickAfter({ ...state, channel }, state.createdAt) };
}

/** Why a command comes too late, if it does. */
function whyTooLate(state: StreamState, { name, at }: StreamCommand): string | undefined {
  if (isFinal(state.status)) return `The stream has ended as ${state.status}.`;
  if (name === 'detach') return state.status === 'detached' ? 'The stream is already detached.' : undefined;
  if (state.stopping) return name === 'stop' ? undefined : 'The stream is being stopped.';
  if (state.reply?.kind === 'answer') return 'The stream already has its answer.';
  const late = state.reply !== null || at >= answerDeadline(state);
  return late ? 'No answer came within reply_timeout_s, so the stream ends with an apology.' : undefined;
}

function isRepeat({ status, reply }: StreamState, command: StreamCommand): boolean {
  if (command.name === 'stop') return status === 'stopped';
  return command.name === 'finish' && reply?.kind === 'answer' && reply.text === command.body.text;
}

/**
 * A pause closes the slot with the agent's question. If the slot is already gone, the agent's text goes as a message.
 */
function pause(state: StreamState, waiting: Pause): StreamState {
  const unsent = state.asides ?? [];
  if (state.slot === 'open') return { ...detach(state), question: waiting, asides: unsent };
  return { ...state, asides: waiting.text.trim() === '' ? unsent : [...unsent, waiting] };
}

function onCommand(state: StreamState, command: StreamCommand, now: number): Step<StreamState> {
  const verdicts = [accept(command)];
  if (isRepeat(state, command)) return { state, verdicts };
  const late = whyTooLate(state, command);
  if (late) return { state, verdicts: [refuse(command, notActive(late))] };

  switch (command.name) {
    case 'progress':
      if (command.body.text === state.progress) return { state, verdicts };
      return { state: { ...state, progress: command.body.text, progressIsNew: true }, verdicts };
    case 'finish':
      return { state: withReply(state, 'answer', command.body.text, now), verdicts };
    case 'stop':
      return { state: { ...state, stopping: [...(state.stopping ?? []), { id: command.id, at: command.at }] } };
    case 'detach':
      return { state: detach(state), verdicts };
    case 'pause':
      return { state: pause(state, { waitingOn: command.body.waiting_on, text: command.body.text ?? '' }), verdicts };
  }
}

function onInput(state: StreamState, input: Input<StreamTypes>, now: number): Step<StreamState> {
  if (input.kind === 'command') return onCommand(state, input, now);
  if (isFinal(state.status)) return { state };
  if (input.kind === 'interrupt') return { state: { ...state, stopping: state.stopping ?? [] } };
  if (input.kind === 'settings') return { state: configure(state, input.channel) };
  if (!isConfigured(state)) return { state };

  switch (input.kind) {
    case 'frame':
      return { state: afterFrame(state, input.outcome, now) };
    case 'reset':
      return { state: afterReset(state, input.earlier) };
    case 'said':
      return { state: { ...state, asides: state.asides?.slice(1) } };
    case 'agent':
      if (state.reply || state.stopping) return { state };
      return { state: withReply(state, 'answer', input.text ?? state.channel.apologyText, now) };
    case 'alarm': {
      if (state.inbound?.kind !== 'host') return { state: onAlarm(state, now) };
      const { text, sender, message } = state.inbound;
      const data: ChannelMessage = { channel: state.request.channel, text, sender, message, stream: viewStream(state) };
      return { state: { ...state, inbound: null }, events: [{ type: 'channel.message', key: '1', data }] };
    }
  }
}

/** Ends a stream that was told to stop, once no frame is in flight and no `invalidate` is left to send. */
function stopIfIdle(step: Step<StreamState>): Step<StreamState> {
  const { state } = step;
  const ended = isFinal(state.status);
  if (!state.stopping || (!ended && (state.frame || state.slot === 'forgetting'))) return step;
  const status = ended ? state.status : state.reply?.doubted ? 'unknown_delivery' : 'stopped';
  const verdicts = state.stopping.map((stop) =>
    status === 'stopped' ? accept(stop) : refuse(stop, notActive(`The stream has ended as ${status}.`)),
  );
  const reason = !ended && state.reply ? 'It was cancelled before all of its reply was sent.' : state.reason;
  return {
    ...step,
    state: { ...state, status, reason, stopping: null },
    verdicts: [...(step.verdicts ?? []), ...verdicts],
  };
}

export function decide(state: StreamState, input: Input<StreamTypes>, now: number): Step<StreamState> {
  return stopIfIdle(onInput(state, input, now));
}
