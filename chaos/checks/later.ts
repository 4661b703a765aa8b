import type { Call } from '../host/calls';
import type { Row } from '../host/ledger';
import { paymentChecks, type Payment } from './actions';
import { check, tally, type Section } from './check';

export interface PayoutStory extends Payment {
  /** The ids that its `ref` gave the provider's webhook, if that was to settle it. */
  found?: string[];
}

export function checkPayouts(stories: PayoutStory[], ledger: Row[]): Section {
  const lookedUp = stories.filter(({ found }) => found);
  return {
    title: 'Actions that finish later',
    figures: {
      proposed: stories.length,
      'seen submitted': stories.filter(({ seen }) => seen.includes('submitted')).length,
      'resolved by a webhook': lookedUp.length,
      ...tally(stories.map(({ final }) => final.status)),
    },
    checks: [
      ...paymentChecks(stories, ledger),
      check('a ref finds its action, and no other', lookedUp, ({ found, final }) => {
        return found?.join() !== final.id && `The ref of ${final.id} found ${found?.join(', ') || 'nothing'}`;
      }),
    ],
  };
}

/** A turn, named after its order, whose tool call said `suspended`. */
export interface TurnStory extends Payment {
  /** The id that each later run of the turn was given. */
  rejoined: (string | undefined)[];
  /** The operator ended a workflow that was delivering one of its action's events. */
  lostEvents: boolean;
}

export const wasWoken = (turn: string, calls: Call[]): boolean =>
  calls.some(({ kind, subject }) => kind === 'turn.ready' && subject === turn);

export function checkTurns(stories: TurnStory[], ledger: Row[], calls: Call[]): Section {
  return {
    title: 'Suspended turns',
    figures: { suspended: stories.length, ...tally(stories.map(({ final }) => final.status)) },
    checks: [
      ...paymentChecks(stories, ledger),
      check('each gets its turn.ready', stories, ({ order, lostEvents, final }) => {
        return !lostEvents && !wasWoken(order, calls) && `${order} was never woken by ${final.workflow_id}`;
      }),
      check('a turn that runs again is given the same action', stories, ({ order, rejoined, final }) => {
        return rejoined.some((id) => id !== final.id) && `${order} was given ${rejoined.join(', ')} for ${final.id}`;
      }),
    ],
  };
}
