import type { Row } from '../host/ledger';
import { paymentChecks, type Payment } from './actions';
import { check, indexBy, tally, type Section } from './check';

/** The shop's policy: nobody up to `automatic`, the customer up to `customerAlone`, and above that two managers too. */
export const LIMITS = { automatic: 20, customerAlone: 200 };
export const MANAGERS = ['mia', 'max', 'moe'];
export const MANAGERS_NEEDED = 2;

/** A confirmation that a person sent, with what they were looking at. */
export interface Vote {
  by: string;
  revision: number;
  amount: number;
  status: number;
}

export interface ApprovalStory extends Payment {
  proposedAmount: number;
  votes: Vote[];
  /** The revision that each amendment which was answered 200 replaced. */
  amended: number[];
}

/** Judges each payment by the amount in the ledger and by what people sent, never by Parley's own record of votes. */
export function checkApprovals(stories: ApprovalStory[], ledger: Row[]): Section {
  const storyOf = indexBy(stories, ({ order }) => order);
  const paid = ledger.flatMap((row) =>
    storyOf(row.order_id).map((story) => {
      const amount = row.amount ?? NaN;
      const accepted = story.votes.filter(({ status }) => status === 200);
      const revision = story.amended.length + 1;
      const onFinalRevision = accepted.filter((vote) => vote.revision === revision && vote.amount === amount);
      const name = `${story.final.workflow_id} (${row.order_id}) paid ${amount}`;
      return { ...story, row, amount, accepted, onFinalRevision, name };
    }),
  );

  return {
    title: 'Staged and amended actions',
    figures: {
      proposed: stories.length,
      votes: stories.flatMap(({ votes }) => votes).length,
      amendments: stories.flatMap(({ amended }) => amended).length,
      'ledger rows': ledger.length,
      'of those with managers': paid.filter(({ amount }) => amount > LIMITS.customerAlone).length,
      ...tally(stories.map(({ final }) => final.status)),
    },
    checks: [
      ...paymentChecks(stories, ledger),
      check('the customer agreed to at least the amount paid', paid, ({ amount, accepted, final, name, ...story }) => {
        const byPolicy = amount === story.proposedAmount && amount < LIMITS.automatic;
        const agreed = accepted.some((vote) => vote.by === final.customer.id && vote.amount >= amount);
        return !byPolicy && !agreed && `${name}, to which its customer never agreed`;
      }),
      check('a large amount was seen by enough different managers', paid, ({ amount, onFinalRevision, name }) => {
        const managers = MANAGERS.filter((manager) => onFinalRevision.some(({ by }) => by === manager));
        return amount > LIMITS.customerAlone && managers.length < MANAGERS_NEEDED && `${name} on ${managers.length}`;
      }),
      check('an amendment never executes by itself', paid, ({ amended, onFinalRevision, name }) => {
        return amended.length > 0 && onFinalRevision.length === 0 && `${name}, which nobody had confirmed`;
      }),
      check('the host is told only of votes that were accepted, each person once', paid, ({ row, accepted, name }) => {
        const told = row.approved_by ?? [];
        const isTrue = told.every((by, index) => told.indexOf(by) === index && accepted.some((vote) => vote.by === by));
        return !isTrue && `${name} as approved by ${told.join(', ')}`;
      }),
      check('no outsider is counted, and no revision is amended twice', stories, ({ votes, amended, final }) => {
        const outsider = votes.some(
          ({ by, status }) => status === 200 && ![final.customer.id, ...MANAGERS].includes(by),
        );
        return (outsider || new Set(amended).size < amended.length) && `${final.workflow_id} answered 200 too often`;
      }),
    ],
  };
}
