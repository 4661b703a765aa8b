import { setTimeout as pause } from 'node:timers/promises';
import { ApplicationFailure } from '@temporalio/activity';

/*
 * The steps of closing an account, and their undos. Temporal runs a step again if its worker dies, so each passes the
 * action's key to the system that it calls, which does nothing new for a key that it has seen.
 */

/** Stands in for a call to another system. */
async function call(what: string, key: string): Promise<void> {
  console.log(`Begun: ${what} (${key})`);
  await pause(1000);
  console.log(`Done: ${what} (${key})`);
}

export const lockAccount = (customer: string, key: string) => call(`lock ${customer}`, key);
export const unlockAccount = (customer: string, key: string) => call(`unlock ${customer}`, key);
export const stopPlan = (customer: string, key: string) => call(`stop the plan of ${customer}`, key);
export const resumePlan = (customer: string, key: string) => call(`resume the plan of ${customer}`, key);

export async function payOutBalance(iban: string, key: string): Promise<void> {
  if (iban.startsWith('XX')) throw ApplicationFailure.nonRetryable('The bank knows no such account.', 'rejected');
  await call(`pay out to ${iban}`, key);
}
