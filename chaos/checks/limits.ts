import type { Row } from '../host/ledger';
import { paymentChecks, type Payment } from './actions';
import { MANAGERS } from './approvals';
import { check, indexBy, type Section } from './check';

/** A customer's window outlasts any run. The shared one is short, so that its budget fills again and again. */
export const BUDGETS = { customer: { max: 100, windowS: 86_400 }, shared: { max: 150, windowS: 20 } };

export interface LimitStory extends Payment {
  /** How many of its amendments were answered 200. */
  amendments: number;
}

const total = (rows: Pick<Row, 'amount'>[]): number => rows.reduce((sum, { amount }) => sum + Number(amount), 0);

/** Managers are asked only over a limit, so the ledger alone says what was paid as within one. */
export function checkLimits(stories: LimitStory[], ledger: Row[]): Section {
  const rowsOf = indexBy(ledger, (row) => row.order_id);
  const paid = stories.flatMap(({ order, final }) =>
    rowsOf(order).map((row) => ({ ...row, at: Number(row.at), code: final.code, customer: final.customer.id })),
  );
  const within = paid.filter(({ approved_by }) => !approved_by?.some((by) => MANAGERS.includes(by)));
  const paidTo = indexBy(within, ({ customer }) => customer);
  const pooled = within.filter(({ code }) => code === 'pooled');
  return {
    title: 'Limits',
    figures: {
      proposed: stories.length,
      amendments: stories.reduce((sum, { amendments }) => sum + amendments, 0),
      'over a limit': stories.filter(({ final }) => final.over_limit?.length).length,
      'ledger rows': paid.length,
      'of those with no manager': within.length,
    },
    checks: [
      ...paymentChecks(stories, ledger),
      check("no customer's budget is exceeded", [...new Set(within.map(({ customer }) => customer))], (customer) => {
        const sum = total(paidTo(customer));
        return sum > BUDGETS.customer.max && `${customer} was paid ${sum} with no manager`;
      }),
      check('the shared budget is exceeded in no window', pooled, ({ at, order_id }) => {
        const sum = total(pooled.filter((row) => row.at <= at && row.at > at - BUDGETS.shared.windowS * 1000));
        return sum > BUDGETS.shared.max && `${order_id} brought its window to ${sum} with no manager`;
      }),
    ],
  };
}
