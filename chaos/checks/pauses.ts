import type { Call } from '../host/calls';
import type { Row } from '../host/ledger';
import { paymentChecks, type Payment } from './actions';
import { check, type Section } from './check';

/** From when its POST had answered until its DELETE was first sent. */
export interface Span {
  from: number;
  to: number;
}

export interface PauseStory extends Payment {
  /** Whether its confirm was answered 200. */
  approved: boolean;
}

export function checkPauses(pauses: Span[], stories: PauseStory[], ledger: Row[], calls: Call[]): Section {
  const attempts = calls.filter(({ kind }) => kind === 'attempt');
  const reached = ({ final }: Payment, status: string): boolean => final.timeline.some(({ event }) => event === status);
  return {
    title: 'Pauses',
    figures: {
      pauses: pauses.length,
      actions: stories.length,
      held: stories.filter((story) => reached(story, 'approved')).length,
      attempts: attempts.length,
    },
    checks: [
      ...paymentChecks(stories, ledger),
      check('no attempt begins during a pause', attempts, ({ subject, at = '' }) => {
        const during = pauses.find(({ from, to }) => from < Date.parse(at) && Date.parse(at) < to);
        return during && `${subject} was attempted ${Date.parse(at) - during.from} ms into a pause`;
      }),
      check('no approval is lost', stories, ({ approved, interference, order, seen, final }) => {
        // Its client may give up on one whose attempts reached no worker.
        const wentOn = seen.includes('retryable_failed') || attempts.some(({ subject }) => subject === order);
        return (
          approved && !interference && !wentOn && `${final.workflow_id} is ${final.status}, and was never attempted`
        );
      }),
    ],
  };
}
