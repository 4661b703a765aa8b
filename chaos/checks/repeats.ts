import type { Row } from '../host/ledger';
import { check, indexBy, type Section } from './check';

/** One refund that was proposed several times, under a policy that asks nobody. */
export interface RepeatStory {
  order: string;
  customer: string;
  /** How often the customer was asked. */
  asked: number;
  /** Whether they wrote their one "yes". */
  agreed: boolean;
}

export function checkRepeats(stories: RepeatStory[], ledger: Row[]): Section {
  const rowsOf = indexBy(ledger, (row) => row.order_id);
  const rows = stories.flatMap(({ order }) => rowsOf(order));
  return {
    title: 'Repeats of an action that asks nobody',
    figures: {
      orders: stories.length,
      'put to the customer': stories.reduce((sum, { asked }) => sum + asked, 0),
      'ledger rows': rows.length,
      'of those confirmed': rows.filter(({ confirmed_by }) => confirmed_by !== null).length,
    },
    checks: [
      check('the policy approves only the first payment', stories, ({ order }) => {
        const unasked = rowsOf(order).some(({ confirmed_by }, index) => index > 0 && confirmed_by === null);
        return unasked && `${order} was paid again, with nobody asked`;
      }),
      check('one yes pays once, however often it is delivered', stories, ({ order, customer, agreed }) => {
        const by = rowsOf(order).flatMap(({ confirmed_by }) => confirmed_by ?? []);
        const isWanted = by.length <= Number(agreed) && by.every((each) => each === customer);
        return !isWanted && `${order} was paid as confirmed by ${by.join(' and ')}`;
      }),
    ],
  };
}
