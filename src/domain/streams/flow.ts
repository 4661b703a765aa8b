import type { Flow, Origin } from '../shared/flow';
import { parse } from '../shared/shape';
import { oneLine } from '../shared/text';
import { configure, decide, type StreamTask, type StreamTypes } from './decide';
import { bytesOn, frameTask } from './frames';
import { createStreamBody, streamCommands } from './requests';
import { nextAlarm } from './schedule';
import type { StreamSettings } from './settings';
import { isConfigured, isFinal, STREAM_STATUSES, withReply, type StreamState } from './state';
import { isCoveredByResults } from './tally';
import { explainStream, interruptedStream, viewStream } from './view';

function open(body: unknown, { id, workflowId, firstRunId, createdAt, settings }: Origin): StreamState {
  const { channel, inbound, subject } = (settings ?? {}) as Partial<StreamSettings>;
  const state: StreamState = {
    id,
    workflowId,
    key: firstRunId,
    createdAt,
    request: parse(createStreamBody, body),
    channel: null,
    inbound: inbound ?? null,
    ...(subject !== undefined && { subject }),
    group: inbound?.group ?? false,
    status: 'open',
    via: null,
    reason: null,
    refreshes: 0,
    lateMs: 0,
    slot: 'open',
    nextTickAt: 0,
    triedAt: createdAt,
    shownAt: createdAt,
    progress: '',
    progressIsNew: false,
    progressAt: 0,
    frame: null,
    frames: 0,
    retryAt: 0,
    reply: null,
    stopping: null,
    checkedRunId: null,
  };
  if (!channel) return state;
  if (inbound?.kind !== 'answer') return configure(state, channel);
  // `inbound` is dropped, so that the state does not carry the text twice.
  const slot = inbound.slot ? 'open' : 'gone';
  return withReply(configure({ ...state, inbound: null, slot }, channel), 'answer', inbound.text, createdAt);
}

function tasks(state: StreamState): StreamTask[] {
  if (isFinal(state.status)) return [];
  if (!isConfigured(state)) return [{ kind: 'settings', key: 'settings', channel: state.request.channel }];
  const wanted: StreamTask[] = state.frame ? [frameTask(state, state.frame)] : [];
  if (state.inbound?.kind === 'agent' && !state.reply && !state.stopping) {
    const { agent, prompt, customer } = state.inbound;
    const sessionId = state.request.session_id ?? state.id;
    wanted.push({ kind: 'agent', key: 'agent', slow: true, agent, prompt, sessionId, customer });
  }
  const [pause] = state.asides ?? [];
  if (pause) {
    const { channel, reply_to: chat } = state.request;
    wanted.push({ kind: 'say', key: `say-${pause.waitingOn}`, channel, chat, group: state.group, pause });
  }
  return wanted;
}

export const streamFlow: Flow<StreamTypes> = {
  name: 'stream',
  workflowType: 'parleyStream',
  prefix: 'str',
  continuesAsNew: true,
  statuses: STREAM_STATUSES,
  commands: streamCommands,
  open,
  decide,
  tasks,
  alarm(state) {
    if (isFinal(state.status) || !isConfigured(state)) return undefined;
    return state.inbound?.kind === 'host' ? { at: 0, label: 'Tell the host of the message' } : nextAlarm(state);
  },
  finished: ({ status }) => isFinal(status),
  view: viewStream,
  summarise: ({ session_id, channel, stream_id, refreshes, refresh_late_s }) => ({
    session_id,
    channel,
    refreshes,
    refresh_late_s,
    text: oneLine(`${channel}: ${stream_id}`),
  }),
  explain: explainStream,
  settled: ({ status }) => isFinal(status),
  interrupted: interruptedStream,
  isCoveredByResults,
};

/**
 * The flow, with the patch for splitting replies. Release 0.1.0 cut a long reply by bytes, and splitting it as Markdown
 * can take more frames. `splitsAsMarkdown` is called just before the first of them, so a stream that was opened under
 * that release and is answered later splits as Markdown too.
 */
export function streamFlowWith(splitsAsMarkdown: () => boolean, nestsFences: () => boolean): Flow<StreamTypes> {
  return {
    ...streamFlow,
    decide(before, input, now) {
      const step = decide(before, input, now);
      const { reply, channel } = step.state;
      const undecided = reply?.sent === 0 && reply.reopen === undefined && before.frame?.purpose !== 'reply';
      if (
        !undecided ||
        !channel ||
        bytesOn(channel, reply.text) <= (channel.frameBytes ?? Infinity) ||
        !splitsAsMarkdown()
      )
        return step;
      return { ...step, state: { ...step.state, reply: { ...reply, reopen: '', nestedFences: nestsFences() } } };
    },
  };
}
