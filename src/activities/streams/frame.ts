import { log } from '@temporalio/activity';
import { causeOf, classify } from '../../domain/shared/failures';
import type { FrameCall, FrameOutcome } from '../../domain/streams/frames';
import type { Transport } from './hooks';
import { isUncheckedReset } from './reset';

export interface FrameActivities {
  /** Calls one hook of a channel, once. `knownRunIds` are the runs that it may act for. */
  parleyFrame(call: FrameCall, knownRunIds: string[]): Promise<FrameOutcome | { kind: 'reset' }>;
}

/** Ends at the timeout even if the hook ignores its signal. */
async function within(transport: Transport, call: FrameCall): ReturnType<Transport> {
  const timeout = new AbortController();
  const expired = new Promise<never>((_resolve, reject) => {
    timeout.signal.addEventListener('abort', () => reject(timeout.signal.reason as Error));
  });
  const timer = setTimeout(() => timeout.abort(new Error(`No result in ${call.timeoutS} s`)), call.timeoutS * 1000);
  try {
    return await Promise.race([transport(call, timeout.signal), expired]);
  } finally {
    clearTimeout(timer);
  }
}

export function frameActivities(transportOf: (channel: string) => Transport | undefined): FrameActivities {
  return {
    async parleyFrame(call, knownRunIds) {
      if (isUncheckedReset(knownRunIds)) return { kind: 'reset' };
      const about = { channel: call.channel, streamId: call.streamId, hook: call.hook };
      const transport = transportOf(call.channel);
      if (!transport) {
        log.warn('This worker has no such channel. Give all workers the same configuration', about);
        return { kind: 'unreached' };
      }
      // The workflow may have given up on a frame that a frozen worker was holding, and sent a later one.
      if (Date.now() > call.startBy) {
        log.warn("Skipped a frame that came too late. If this persists, check this host's clock", about);
        return { kind: 'unreached' };
      }
      try {
        const kind = await within(transport, call);
        return kind === 'done' ? { kind, at: Date.now() } : { kind };
      } catch (error) {
        const { outcome = 'unknown_outcome', message } = classify(error) ?? {};
        log.warn(`A channel's ${call.hook} failed`, { ...about, outcome, cause: causeOf(error) });
        return { kind: outcome, at: Date.now(), message };
      }
    },
  };
}
