import { condition, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { UNLISTED_FOR, UNLISTED_SIGNAL } from '../../domain/shared/unlisted';
import { ignoreUnreadableSignals } from './unreadable-signals';

/** Its history is the list. It stays open until its session has been quiet for a while, or that history is long. */
export async function parleyUnlisted(): Promise<void> {
  ignoreUnreadableSignals();
  let heard = false;
  setHandler(defineSignal(UNLISTED_SIGNAL), () => void (heard = true));
  while (!workflowInfo().continueAsNewSuggested && (await condition(() => heard, UNLISTED_FOR))) heard = false;
}
