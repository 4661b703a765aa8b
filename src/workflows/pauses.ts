import {
  CancellationScope,
  condition,
  continueAsNew,
  setDefaultSignalHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { afterSignal, type ActivePause } from '../domain/actions/pauses';

/** Attempts read the whole of a run, so it is kept short. */
const LONG_RUN_EVENTS = 40;

/** Its history is the list of pauses. It runs only to keep that short, and ends with the last pause. */
export async function parleyPauses(carried: ActivePause[] = []): Promise<void> {
  let pauses = carried;
  setDefaultSignalHandler((name, body) => void (pauses = afterSignal(pauses, name, body)));
  await CancellationScope.nonCancellable(() =>
    condition(() => pauses.length === 0 || workflowInfo().historyLength > LONG_RUN_EVENTS),
  );
  if (pauses.length > 0) await continueAsNew(pauses);
}

/** Who made a pause, and why, is this workflow's memo. Its start is delayed, and it is terminated when the pause ends. */
export async function parleyPause(): Promise<void> {}
