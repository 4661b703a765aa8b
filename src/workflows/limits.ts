import { proxyActivities } from '@temporalio/workflow';
import type { LimitActivities } from '../activities/actions/limits';
import type { StateCharges } from '../domain/actions/limits';
import { local } from './shell/local';

/**
 * Goes on until the ledger has heard. A charge is never returned by a local activity: that runs before its workflow
 * task commits, and an expiry that never commits may yet give way to a confirm that came in time.
 */
export async function stateCharges({ statement }: StateCharges): Promise<{ kind: 'charges_stated' }> {
  const summary = statement.ending === 'returned' ? 'Give back its charges' : 'Record its charges';
  const isDone =
    statement.ending !== 'returned' && (await local<LimitActivities>(summary).parleyStateChargesQuickly(statement));
  if (!isDone) {
    const retry = { initialInterval: '500ms', maximumInterval: '10s' } as const;
    const options = { summary, startToCloseTimeout: '30s', cancellationType: 'ABANDON', retry } as const;
    await proxyActivities<LimitActivities>(options).parleyStateCharges(statement);
  }
  return { kind: 'charges_stated' };
}
