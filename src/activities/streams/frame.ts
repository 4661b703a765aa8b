import { log } from '@temporalio/activity';
import { withinDeadline } from '../../config/deadline';
import { causeOf, classify } from '../../domain/shared/failures';
import type { ResultWithChanges } from '../../domain/shared/record';
import { after } from '../../domain/shared/time';
import type { FrameCall, FrameOutcome, Tally } from '../../domain/streams/frames';
import { changesOfRefresh } from '../../domain/streams/tally';
import type { Transport } from './hooks';
import { isUncheckedReset } from './reset';

export interface FrameActivities {
  /** Calls one hook of a channel, once. From a run that is not among `knownRunIds`, it only reports the Reset. */
  parleyFrame(
    call: FrameCall,
    knownRunIds: string[],
    tally?: Tally,
  ): Promise<(FrameOutcome & ResultWithChanges) | { kind: 'reset' }>;
}

async function sendFrame(call: FrameCall, transport: Transport | undefined): Promise<FrameOutcome> {
  const about = { channel: call.channel, streamId: call.streamId, hook: call.hook };
  if (!transport) {
    log.warn('This worker has no such channel. Give all workers the same configuration', about);
    return { kind: 'unreached' };
  }
  const began = Date.now();
  // The workflow may have given up on a frame that a frozen worker was holding, and sent a later one.
  if (began > call.startBy) {
    log.warn("Skipped a frame that came too late. If this persists, check this host's clock", about);
    return { kind: 'unreached' };
  }
  try {
    const result = await withinDeadline(after(began, call.timeoutS), (signal) => transport(call, signal));
    if (result === 'unreached' || result === 'severed') return { kind: result };
    if (result === 'done') return { kind: 'done', began, at: Date.now() };
    if ('throttledUntil' in result) return { kind: 'throttled', until: result.throttledUntil };
    return { kind: 'done', began, at: Date.now(), slot: result.slot };
  } catch (error) {
    const { outcome = 'unknown_outcome', message } = classify(error) ?? {};
    log.warn(`A channel's ${call.hook} failed`, { ...about, outcome, cause: causeOf(error) });
    return { kind: outcome, began, at: Date.now(), message };
  }
}

export function frameActivities(transportOf: (channel: string) => Transport | undefined): FrameActivities {
  return {
    async parleyFrame(call, knownRunIds, tally) {
      if (isUncheckedReset(knownRunIds)) return { kind: 'reset' };
      const outcome = await sendFrame(call, transportOf(call.channel));
      return { ...outcome, changes: tally && changesOfRefresh(tally, outcome) };
    },
  };
}
