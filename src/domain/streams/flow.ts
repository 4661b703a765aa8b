import type { Flow, Origin } from '../shared/flow';
import { parse } from '../shared/shape';
import { oneLine } from '../shared/text';
import { configure, decide, type StreamTask, type StreamTypes } from './decide';
import { frameTask } from './frames';
import { createStreamBody, streamCommands } from './requests';
import { nextAlarm } from './schedule';
import type { StreamSettings } from './settings';
import { isConfigured, isFinal, STREAM_STATUSES, type StreamState } from './state';
import { explainStream, interruptedStream, viewStream } from './view';

function open(body: unknown, { id, workflowId, firstRunId, createdAt, settings }: Origin): StreamState {
  const { channel, inbound } = (settings ?? {}) as Partial<StreamSettings>;
  const state: StreamState = {
    id,
    workflowId,
    key: firstRunId,
    createdAt,
    request: parse(createStreamBody, body),
    channel: null,
    inbound: inbound ?? null,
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
  return channel ? configure(state, channel) : state;
}

function tasks(state: StreamState): StreamTask[] {
  if (isFinal(state.status)) return [];
  if (!isConfigured(state)) return [{ kind: 'settings', key: 'settings', channel: state.request.channel }];
  const wanted: StreamTask[] = state.frame ? [frameTask(state, state.frame)] : [];
  if (state.inbound?.kind === 'agent' && !state.reply && !state.stopping) {
    const { agent, prompt } = state.inbound;
    const sessionId = state.request.session_id ?? state.id;
    wanted.push({ kind: 'agent', key: 'agent', slow: true, agent, prompt, sessionId });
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
};
