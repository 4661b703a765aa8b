import type { Row } from '../host/ledger';
import { paymentChecks, type Payment } from './actions';
import { check, indexBy, tally, type Section } from './check';

/** A refund whose session was cancelled. */
export interface CancelStory extends Payment {
  /** How its customer said yes. */
  way: string;
  /**
   * - `racing`: at about the time of the cancel.
   * - `late`: once the cancel had returned.
   * - `policy`: nobody was asked.
   * - `none`: while a second refund waited too, so that the "yes" was for neither.
   */
  consent: 'racing' | 'late' | 'policy' | 'none';
  /** Whether the cancel's reply named it. */
  named: boolean;
  /** Whether the operator ended any workflow of its session. */
  disturbed: boolean;
}

export function checkCancels(stories: CancelStory[], ledger: Row[]): Section {
  const rowsOf = indexBy(ledger, ({ order_id }) => order_id.replace('second-of-', ''));
  const paidBy = ({ order, way, final }: CancelStory): string | false =>
    rowsOf(order).length > 0 && `${final.workflow_id} (${order}) was paid by ${way}`;
  const named = stories.filter((story) => story.named);
  const late = stories.filter(({ consent }) => consent === 'late');
  // Once the operator has ended one of the two, the "yes" is for the other.
  const unasked = stories.filter(({ consent, disturbed }) => consent === 'none' && !disturbed);
  return {
    title: 'Cancelled sessions',
    figures: {
      cancels: stories.length,
      ...tally(stories.map(({ final }) => final.status)),
      ...tally(stories.filter(paidBy).map(({ way }) => `paid by ${way}`)),
    },
    checks: [
      ...paymentChecks(stories, ledger),
      check('nothing that a cancel named is paid', named, paidBy),
      check('a yes that follows the cancel pays nothing', late, paidBy),
      check('a yes while two wait pays neither', unasked, paidBy),
    ],
  };
}
