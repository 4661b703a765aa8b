import type { Action, ActionStatus } from '../../src/domain/actions/resource';
import type { Row } from '../host/ledger';
import { check, indexBy, tally, type Check, type Section } from './check';

/** `stranger` is a confirm from someone who is not the customer. */
export type Word = 'confirm' | 'reply' | 'decline' | 'cancel' | 'stranger';

export interface ActionStory {
  order: string;
  /** The commands that raced at the prompt, with their verdicts. */
  commands: { word: Word; status: number }[];
  /** Each outcome that a waiter was given. */
  seen: ActionStatus[];
  final: Action;
}

const FINAL: ActionStatus[] = ['succeeded', 'refused', 'failed', 'declined', 'cancelled', 'expired'];

const reached = ({ timeline }: Action, status: ActionStatus): boolean => timeline.some(({ event }) => event === status);
const won = ({ commands }: ActionStory): Word[] => commands.flatMap(({ word, status }) => (status === 200 ? word : []));
const consents = (word: Word): boolean => word === 'confirm' || word === 'reply';
/** Only `blind` has no `reconcile`. */
const rightlyUnknown = ({ code, status }: Action): boolean => code === 'blind' && status === 'unknown_outcome';

/** Its client left at `unknown_outcome`. A late attempt then said that it did nothing, and nobody is there to retry. */
const restsUnattended = ({ seen, final }: ActionStory): boolean =>
  final.code === 'blind' && seen.at(-1) === 'unknown_outcome' && final.status === 'retryable_failed';

function bearsOut(action: Action, word: Word): boolean {
  if (consents(word)) return reached(action, 'executing');
  if (word === 'decline') return action.status === 'declined';
  // A cancel that is slow enough finds the action resting, and fails it.
  return word === 'cancel' && (action.status === 'cancelled' || action.status === 'failed');
}

/** The control is judged by this same check. */
export function atMostOneRow(orders: string[], ledger: Row[]): Check {
  const rowsOf = indexBy(ledger, (row) => row.order_id);
  return check('at most one ledger row per action', orders, (order) => {
    return rowsOf(order).length > 1 && `${order} was paid ${rowsOf(order).length} times`;
  });
}

export function checkActions(stories: ActionStory[], ledger: Row[]): Section {
  const rowsOf = indexBy(ledger, (row) => row.order_id);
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
      ...tally(finals.map(({ status }) => status)),
    },
    checks: [
      atMostOneRow(
        stories.map(({ order }) => order),
        ledger,
      ),
      check('no row without a confirmation', ledger, ({ order_id, key, confirmed_by }) => {
        const confirmed = byKey(key).some(
          (story) => won(story).some(consents) && story.final.customer.id === confirmed_by,
        );
        return !confirmed && `${order_id} was paid, and its customer was never told 200 for a confirmation`;
      }),
      check('succeeded exactly where there is a row', stories, ({ order, final }) => {
        const agrees = (final.status === 'succeeded') === rowsOf(order).length > 0 || rightlyUnknown(final);
        return !agrees && `${final.workflow_id} (${order}) is ${final.status} with ${rowsOf(order).length} rows`;
      }),
      check('nothing left open, or unknown where there is a reconcile', stories, (story) => {
        const { final } = story;
        const over = FINAL.includes(final.status) || rightlyUnknown(final) || restsUnattended(story);
        return !over && `${final.workflow_id} is ${final.status}`;
      }),
      check('no 200 or outcome later contradicted', stories, (story) => {
        const { final, seen } = story;
        const told =
          won(story).find((word) => !bearsOut(final, word)) ??
          seen.find((status) => FINAL.includes(status) && status !== final.status);
        return told && `${final.workflow_id} is ${final.status} after a 200 for ${told}`;
      }),
    ],
  };
}
