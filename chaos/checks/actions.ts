import type { Action, ActionStatus } from '../../src/domain/actions/resource';
import type { Row } from '../host/ledger';
import { check, indexBy, tally, type Check, type Interference, type Section } from './check';

/** `stranger` is a confirm from someone who is not the customer. */
export type Word = 'confirm' | 'reply' | 'decline' | 'cancel' | 'stranger';

/** What any kind of action came to. */
export interface Payment {
  order: string;
  /** Each outcome that a waiter was given. */
  seen: ActionStatus[];
  final: Action;
  interference?: Interference;
}

export interface ActionStory extends Payment {
  /** The commands that raced at the prompt, with their verdicts. */
  commands: { word: Word; status: number }[];
  /** Each twin that was proposed, and for one that was let in, the status of the original just afterwards. */
  twins: { admitted: boolean; original?: ActionStatus }[];
}

export const AT_MOST_ONE_ROW = 'at most one ledger row per action';

const FINAL: ActionStatus[] = ['succeeded', 'refused', 'failed', 'declined', 'cancelled', 'expired'];

const reached = ({ timeline }: Action, status: ActionStatus): boolean => timeline.some(({ event }) => event === status);
const won = ({ commands }: ActionStory): Word[] => commands.flatMap(({ word, status }) => (status === 200 ? word : []));
const consents = (word: Word): boolean => word === 'confirm' || word === 'reply';
/** Only `blind` has no `reconcile`, and a workflow that the operator has ended asks nothing more. */
const rightlyUnknown = ({ final, interference }: Payment): boolean =>
  final.status === 'unknown_outcome' && (final.code === 'blind' || interference !== undefined);

/** An action at `retryable_failed` holds its twins too, but only until the operator ends it. */
export const holdsItsTwins = (status: ActionStatus): boolean =>
  !FINAL.includes(status) && status !== 'retryable_failed';

/** Its client left at `unknown_outcome`. A late attempt then said that it did nothing, and nobody is there to retry. */
const restsUnattended = ({ seen, final }: Payment): boolean =>
  final.code === 'blind' && seen.at(-1) === 'unknown_outcome' && final.status === 'retryable_failed';

const endedWhileResting = ({ final, interference }: Payment): boolean =>
  final.status === 'retryable_failed' && interference !== undefined;

/** A worker that cannot read the pauses holds an approved action, which can then still be cancelled. */
const cancelledWhileHeld = (story: ActionStory): boolean =>
  story.final.status === 'cancelled' &&
  reached(story.final, 'approved') &&
  (story.interference !== undefined || won(story).includes('cancel'));

function bearsOut(story: ActionStory, word: Word): boolean {
  const action = story.final;
  if (consents(word)) return reached(action, 'executing') || cancelledWhileHeld(story);
  if (word === 'decline') return action.status === 'declined';
  // A cancel that is slow enough finds the action resting, and fails it.
  return word === 'cancel' && (action.status === 'cancelled' || action.status === 'failed');
}

/** The control is judged by this same check. */
export function atMostOneRow(orders: string[], ledger: Row[]): Check {
  const rowsOf = indexBy(ledger, (row) => row.order_id);
  return check(AT_MOST_ONE_ROW, orders, (order) => {
    return rowsOf(order).length > 1 && `${order} was paid ${rowsOf(order).length} times`;
  });
}

/** The rules that hold for every action, however it is approved. */
export function paymentChecks(payments: Payment[], ledger: Row[]): Check[] {
  const rowsOf = indexBy(ledger, (row) => row.order_id);
  return [
    atMostOneRow(
      payments.map(({ order }) => order),
      ledger,
    ),
    check('succeeded exactly where there is a row', payments, (payment) => {
      const { order, final } = payment;
      const agrees = (final.status === 'succeeded') === rowsOf(order).length > 0 || rightlyUnknown(payment);
      return !agrees && `${final.workflow_id} (${order}) is ${final.status} with ${rowsOf(order).length} rows`;
    }),
    check('nothing left open, or unknown where there is a reconcile', payments, (payment) => {
      const { final } = payment;
      const excused = [rightlyUnknown, restsUnattended, endedWhileResting].some((excuse) => excuse(payment));
      return !FINAL.includes(final.status) && !excused && `${final.workflow_id} is ${final.status}`;
    }),
  ];
}

export function checkActions(stories: ActionStory[], ledger: Row[]): Section {
  const twins = stories.flatMap((story) => story.twins.map((twin) => ({ ...twin, of: story.final.workflow_id })));
  const byKey = indexBy(stories, ({ final }) => final.idempotency_key);
  const finals = stories.map(({ final }) => final);
  const doubted = finals.filter((action) => reached(action, 'reconciling'));
  return {
    title: 'Actions',
    figures: {
      proposed: stories.length,
      confirmed: finals.filter((action) => reached(action, 'executing')).length,
      'ledger rows': ledger.length,
      reconciled: doubted.length,
      'twins refused': twins.filter(({ admitted }) => !admitted).length,
      ...tally(finals.map(({ status }) => status)),
    },
    checks: [
      ...paymentChecks(stories, ledger),
      check('no row without a confirmation', ledger, ({ order_id, key, confirmed_by }) => {
        const confirmed = byKey(key).some(
          (story) => won(story).some(consents) && story.final.customer.id === confirmed_by,
        );
        return !confirmed && `${order_id} was paid, and its customer was never told 200 for a confirmation`;
      }),
      check('no twin beside an action that is open or in doubt', twins, ({ original, of }) => {
        return original && holdsItsTwins(original) && `a twin of ${of} was let in while that was ${original}`;
      }),
      check(
        'none fails on a worker that lacks its code',
        finals.filter(({ code }) => code === 'added'),
        (action) => {
          return action.status === 'failed' && action.prompt === null && `${action.workflow_id} failed with no preview`;
        },
      ),
      check('no 200 or outcome later contradicted', stories, (story) => {
        const { final, seen } = story;
        const told =
          won(story).find((word) => !bearsOut(story, word)) ??
          seen.find((status) => FINAL.includes(status) && status !== final.status);
        return told && `${final.workflow_id} is ${final.status} after a 200 for ${told}`;
      }),
    ],
  };
}
