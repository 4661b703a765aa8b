import type { Row } from '../host/ledger';
import { mishapOf } from '../schedule';
import { atMostOneRow } from './actions';
import { check, type Section } from './check';

/** A run in which plain retries pay nobody twice proves nothing about Parley. */
export function checkControl(seed: number, orders: string[], ledger: Row[]): Section {
  const rows = ledger.filter(({ order_id }) => orders.includes(order_id));
  const duplicates = atMostOneRow(orders, rows).violations.length;
  const unharmedByHost = orders.filter((order) =>
    rows.every(({ order_id, attempt }) => order_id !== order || mishapOf(seed, order, attempt) === 'none'),
  );
  return {
    title: 'Control: a plain activity with default retries',
    figures: {
      refunds: orders.length,
      'ledger rows': rows.length,
      'paid more than once': duplicates,
      'of those by process faults alone': atMostOneRow(unharmedByHost, rows).violations.length,
    },
    checks: [
      check('the ledger check finds duplicates here', [duplicates], (count) => {
        return count === 0 && 'The control paid nobody twice, so this run proves nothing. Use more actions.';
      }),
    ],
  };
}
