import type { Action } from '../../src/domain/actions/resource';
import type { Row } from '../host/ledger';
import { paymentChecks } from './actions';
import { check, indexBy, tally, type Interference, type Section } from './check';

/** A customer who asked a Telegram bot for a refund, and tapped a button on its card. */
export interface ChatStory {
  order: string;
  /** The subject that the customer acts as. */
  customer: string;
  /** What the customer tapped, if a card came. A stranger may have tapped Confirm first. */
  tapped?: 'Confirm' | 'Decline';
  /** Everything that the chat shows in the end. */
  messages: string[];
  /** Every action in the chat's session, with the outcomes that a waiter was given. */
  actions: { final: Action; seen: Action['status'][]; interference?: Interference }[];
  /** Whether the operator ended any workflow of this chat, such as the one that keeps its cards. */
  disturbed: boolean;
}

/** What the chat shows while its agent works. */
export const PLACEHOLDER = 'One moment';

const isCard = (text: string): boolean => text.startsWith('Confirmation\n');
const SIGNS: Partial<Record<Action['status'], string>> = {
  succeeded: '✅',
  declined: '🚫',
  refused: '❌',
  failed: '❌',
};

export function checkChats(stories: ChatStory[], ledger: Row[]): Section {
  const storyOf = indexBy(stories, ({ order }) => order);
  const rowsOf = indexBy(ledger, (row) => row.order_id);
  const payments = stories.flatMap(({ order, actions }) => actions.map((action) => ({ ...action, order })));
  const undisturbed = stories.filter(({ disturbed }) => !disturbed);
  return {
    title: 'Telegram',
    figures: {
      chats: stories.length,
      'left alone by the operator': undisturbed.length,
      taps: stories.filter(({ tapped }) => tapped).length,
      'ledger rows': ledger.length,
      ...tally(payments.map(({ final }) => final.status)),
    },
    checks: [
      // An action whose card never came is rightly still waiting.
      ...paymentChecks(
        payments.filter(({ final }) => final.status !== 'awaiting_confirmation'),
        ledger,
      ),
      check('one message makes one action and one card, however often it is delivered', stories, (story) => {
        const [actions, cards] = [story.actions.length, story.messages.filter(isCard)];
        // A card whose sending was never confirmed cannot be rewritten, so its outcome follows as a message of its own.
        const unconfirmed = story.actions[0]?.final.notifications?.some(({ status }) => status === 'unknown');
        const allowed = unconfirmed && cards[0] !== cards[1] ? 2 : 1;
        const tooMany = actions > 1 || cards.length > allowed;
        return tooMany && `${story.order} made ${actions} actions and ${cards.length} cards`;
      }),
      check("only the customer's own tap pays", ledger, ({ order_id, confirmed_by }) => {
        const wanted = storyOf(order_id).some(
          ({ tapped, customer }) => tapped === 'Confirm' && customer === confirmed_by,
        );
        return !wanted && `${order_id} was paid, as confirmed by ${confirmed_by}`;
      }),
      check('no card says that it is done where nothing was paid', stories, ({ order, messages }) => {
        const saysDone = messages.some((text) => isCard(text) && text.includes('✅'));
        return saysDone && rowsOf(order).length === 0 && `${order} has no row`;
      }),
      check('no tap is lost, and its card shows the outcome', undisturbed, ({ order, tapped, actions, messages }) => {
        const status = actions[0]?.final.status;
        if (!tapped || !status) return false;
        const card = messages.find(isCard) ?? '';
        const isTrue = status !== 'awaiting_confirmation' && card.includes(SIGNS[status] ?? '');
        return !isTrue && `${order} is ${status} after a tap on ${tapped}, and its card says: ${JSON.stringify(card)}`;
      }),
      check('nobody waits in silence', undisturbed, ({ order, messages, actions }) => {
        // A card whose sender was killed is never sent again, and the action then says so.
        const saysSo = actions.some(({ final }) => final.notifications?.some(({ status }) => status === 'unknown'));
        const isAnswer = (text: string): boolean => text !== PLACEHOLDER;
        return !messages.some(isAnswer) && !saysSo && `${order} was shown no card and no answer`;
      }),
    ],
  };
}
