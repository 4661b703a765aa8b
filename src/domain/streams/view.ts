import { literal, signalHint } from '../shared/markdown';
import { timestamp } from '../shared/time';
import { isFinal, replyDeadline, type Stream, type StreamState } from './state';

export function viewStream(state: StreamState): Stream {
  const { request, reply, status } = state;
  return {
    id: state.id,
    status,
    workflow_id: state.workflowId,
    created_at: timestamp(state.createdAt),
    channel: request.channel,
    stream_id: request.stream_id,
    request_id: request.request_id,
    reply_to: request.reply_to,
    session_id: request.session_id ?? null,
    refreshes: state.refreshes,
    refresh_late_s: state.lateMs / 1000,
    via: state.via,
    text: reply && (reply.kind === 'answer' || status === 'abandoned') ? reply.text : null,
    reason: state.reason,
  };
}

/** How a terminated stream reads. If it had accepted an answer, that may have been on its way. */
export function interruptedStream(stream: Stream): Stream {
  if (isFinal(stream.status)) return stream;
  if (stream.text === null) return { ...stream, status: 'stopped' };
  return { ...stream, status: 'unknown_delivery', reason: 'The workflow was ended while its answer was being sent.' };
}

export function explainStream(state: StreamState): string {
  const { request, status, reason } = state;
  const subject = `stream ${literal(request.stream_id)} on channel ${literal(request.channel)}`;
  if (isFinal(status)) return `The ${subject} ended as **${status}**.${reason ? ` ${literal(reason, 500)}` : ''}`;
  if (state.stopping) return `Stopping the ${subject}, once the frame in flight has ended.`;
  if (state.reply) {
    return `Delivering the ${state.reply.kind} of ${subject}. It waits for a worker that serves the channel until ${timestamp(state.reply.giveUpAt)}.`;
  }
  if (state.asides) return `The agent of ${subject} has paused for a person. Its answer will go as a fresh message.`;
  const route = state.slot === 'open' ? 'The slot is being kept alive.' : 'The answer will go as a fresh message.';
  return [
    `Waiting for the answer of ${subject} until ${timestamp(replyDeadline(state, state.createdAt))}. ${route}`,
    '',
    signalHint('To deliver the answer', 'finish', { text: '…' }),
    signalHint('To show progress', 'progress', { text: '…' }),
    signalHint('To end without a reply', 'stop'),
  ].join('\n');
}
