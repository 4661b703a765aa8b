import { ActivityFailure, ApplicationFailure, proxyActivities } from '@temporalio/workflow';
import type { ActionResult, ActionWorkflowInput } from 'temporal-parley';
import type * as accounts from './accounts';

const steps = proxyActivities<typeof accounts>({ startToCloseTimeout: '5s' });

const wasRejected = (error: unknown): boolean =>
  error instanceof ActivityFailure && error.cause instanceof ApplicationFailure && error.cause.type === 'rejected';

/** The action `close_account`. Parley starts it once, when the customer has confirmed. */
export async function closeAccount(input: ActionWorkflowInput<{ iban: string }>): Promise<ActionResult> {
  const { customer, idempotency_key: key, arguments: args } = input;
  const undos: (() => Promise<void>)[] = [];
  try {
    await steps.lockAccount(customer.id, key);
    undos.unshift(() => steps.unlockAccount(customer.id, key));
    await steps.stopPlan(customer.id, key);
    undos.unshift(() => steps.resumePlan(customer.id, key));
    await steps.payOutBalance(args.iban, key);
    return { message: 'Your account is closed, and its balance has been paid out.' };
  } catch (error) {
    // Only a rejection proves that its step did nothing. Parley takes any other failure as an unknown outcome.
    if (!wasRejected(error)) throw error;
  }
  try {
    for (const undo of undos) await undo();
  } catch {
    throw ApplicationFailure.nonRetryable(
      'Your balance was not paid out, and your account is still locked.',
      'errored',
    );
  }
  throw ApplicationFailure.nonRetryable('Your balance could not be paid out, so your account stays open.', 'refused');
}
