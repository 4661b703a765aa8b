import type { Action } from '../../src/domain/actions/resource';
import type { Row } from '../host/ledger';
import { check, indexBy, tally, type Section } from './check';

/** One call of a guarded tool, by an agent that was killed or frozen and started again. */
export interface GuardedStory {
  order: string;
  /** Its rule asks nobody, or the customer has sent a confirm. */
  mayRun: boolean;
  harms: string[];
  /** The status that each life gave its model. The tool's own result is `succeeded`, and its own error `errored`. */
  told: string[];
  actions: Pick<Action, 'status' | 'idempotency_key'>[];
}

const IN_DOUBT = ['unknown_outcome', 'errored'];
const NOT_DONE = ['refused', 'failed', 'declined', 'cancelled', 'expired'];

export function checkGuarded(stories: GuardedStory[], ledger: Row[]): Section {
  const rowsOf = indexBy(ledger, (row) => row.order_id);
  return {
    title: 'Guarded tools',
    figures: {
      calls: stories.length,
      'ledger rows': stories.flatMap(({ order }) => rowsOf(order)).length,
      ...tally(stories.flatMap(({ harms }) => harms)),
      ...tally(stories.flatMap(({ actions }) => actions.map(({ status }) => status))),
    },
    checks: [
      check('a tool writes at most once, however often its agent starts', stories, ({ order }) => {
        return rowsOf(order).length > 1 && `${order} was written ${rowsOf(order).length} times`;
      }),
      check('it writes only once approved, under the key of the one action', stories, ({ order, mayRun, actions }) => {
        if (actions.length !== 1) return `${order} has ${actions.length} actions`;
        const isWanted = rowsOf(order).every(({ key }) => mayRun && key === actions[0]?.idempotency_key);
        return !isWanted && `${order} was written unasked, or under another key`;
      }),
      check('what the action and the model are told is true, or admits doubt', stories, ({ order, told, actions }) => {
        const isWritten = rowsOf(order).length > 0;
        const truthful = [...IN_DOUBT, ...(isWritten ? ['succeeded'] : NOT_DONE)];
        const wrong = [...told, ...actions.map(({ status }) => status)].find((status) => !truthful.includes(status));
        return wrong && `${order} is said to be ${wrong}, and was ${isWritten ? '' : 'not '}written`;
      }),
    ],
  };
}
