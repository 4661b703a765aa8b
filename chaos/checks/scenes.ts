import type { Action } from '../../src/domain/actions/resource';
import type { Clarification } from '../../src/domain/clarifications/resource';
import type { Row } from '../host/ledger';
import { atMostOneRow } from './actions';
import { check, indexBy, tally, type Section } from './check';
import { checkLogs, ofKind, type RoomStory } from './rooms';

/** A room in which a member asks which order, proposes its refund, and tells the outcome. */
export interface SceneStory extends Omit<RoomStory, 'posts'> {
  /** What the customer answers. */
  order: string;
  customer: string;
  /** Whether the customer got as far as sending a confirmation. */
  confirmed: boolean;
  /** Everything in the room's session. */
  questions: Clarification[];
  actions: Action[];
}

export function checkScenes(scenes: SceneStory[], ledger: Row[]): Section {
  const rowsOf = indexBy(ledger, (row) => row.order_id);
  const sceneOf = indexBy(scenes, ({ order }) => order);
  return {
    title: 'Rooms that ask and propose',
    figures: {
      scenes: scenes.length,
      questions: scenes.flatMap(({ questions }) => questions).length,
      'ledger rows': ledger.length,
      ...tally(scenes.flatMap(({ actions }) => actions.map(({ status }) => status))),
    },
    checks: [
      ...checkLogs(scenes),
      check('a turn asks once and proposes once', scenes, ({ id, questions, actions }) => {
        const repeats = questions.length > 1 || actions.length > 1;
        return repeats && `${id} asked ${questions.length} times and proposed ${actions.length} times`;
      }),
      atMostOneRow([...new Set(ledger.map(({ order_id }) => order_id))], ledger),
      check('only the order that was answered is paid, once its customer has confirmed', ledger, (row) => {
        const isWanted = sceneOf(row.order_id).some(
          ({ confirmed, customer }) => confirmed && customer === row.confirmed_by,
        );
        return !isWanted && `${row.order_id} was paid, as confirmed by ${row.confirmed_by}`;
      }),
      check('the room says "Refunded" once where there is a row, and nowhere else', scenes, (scene) => {
        const told = ofKind(scene.log, 'message.member').filter(({ payload }) => payload.text === 'Refunded').length;
        const due = Math.min(rowsOf(scene.order).length, 1);
        // An action that the operator ended is unknown, a room that they ended can say no more, and a restore loses words.
        const excused =
          scene.interference !== undefined ||
          scene.hasLost ||
          scene.actions.some(({ status }) => status !== 'succeeded');
        return (told > due || (told < due && !excused)) && `${scene.id} said so ${told} times, with ${due} rows`;
      }),
      check(
        'every discussion ended, and left nothing waiting',
        scenes,
        ({ id, log, questions, actions, interference, hasLost }) => {
          if (interference?.terminated || hasLost) return false;
          const waiting = [...questions, ...actions].find(({ status }) =>
            ['pending', 'awaiting_confirmation'].includes(status),
          );
          if (waiting) return `${id} left ${waiting.id} waiting`;
          return (
            ofKind(log, 'message.user').length > 0 && ofKind(log, 'room.activity').length === 0 && `${id} never ended`
          );
        },
      ),
    ],
  };
}
