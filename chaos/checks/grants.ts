import type { Row } from '../host/ledger';
import { paymentChecks, type Payment } from './actions';
import { check, type Section } from './check';

export interface GrantStory extends Payment {
  /** It was proposed after the DELETE of its session's grant had answered. Its customer never confirms it. */
  followsRevocation: boolean;
}

export function checkGrants(stories: GrantStory[], ledger: Row[]): Section {
  const isGranted = ({ final }: Payment): boolean => final.timeline.some(({ via }) => via === 'grant');
  const late = stories.filter(({ followsRevocation }) => followsRevocation);
  return {
    title: 'Grants',
    figures: { proposed: stories.length, 'approved by a grant': stories.filter(isGranted).length },
    checks: [
      ...paymentChecks(stories, ledger),
      check('a grant votes on nothing that follows its revocation', late, (story) => {
        const counted = isGranted(story) || ledger.some(({ order_id }) => order_id === story.order);
        return counted && `${story.final.workflow_id} (${story.order}) was approved by a grant that had ended`;
      }),
    ],
  };
}
