import { setTimeout as pause } from 'node:timers/promises';
import type { Action } from '../../src/domain/actions/resource';
import { checkActions, type ActionStory, type Word } from '../checks/actions';
import { withFinal, type Workload, type World } from './workload';

const CODES = { fenced: 15, in_worker: 15, punctual: 12, blind: 7, brief: 1 };

/** The commands that race, once the prompt is there. */
const RACES = {
  confirm: ['confirm'],
  confirm_twice: ['confirm', 'confirm'],
  confirm_and_reply: ['confirm', 'reply'],
  confirm_and_decline: ['confirm', 'decline'],
  confirm_and_cancel: ['confirm', 'cancel'],
  decline: ['decline'],
  stranger: ['stranger', 'cancel'],
} satisfies Record<string, Word[]>;
const ODDS = {
  confirm: 60,
  confirm_twice: 16,
  confirm_and_reply: 16,
  confirm_and_decline: 3,
  confirm_and_cancel: 3,
  decline: 1,
  stranger: 1,
};

const RACING_PROPOSALS = 0.15;

/** Around the `confirmTtlS` of `brief`, so that confirmations race with expiry. */
const LONGEST_DITHER_MS = 6000;

const isUnderWay = ({ status }: Action): boolean =>
  ['preparing', 'awaiting_confirmation', 'executing', 'reconciling'].includes(status);

export function actions({ api }: World): Workload {
  const stories: (Omit<ActionStory, 'final'> & { path: string })[] = [];

  return {
    async play(index, random) {
      const [order, by, code] = [`order-${index}`, `customer-${index}`, random.weighted(CODES)];
      const proposal = { session_id: order, code, arguments: { order_id: order }, customer: { id: by } };
      const key = random.chance(0.5) ? order : undefined;
      const created = random.chance(RACING_PROPOSALS)
        ? await api.createTwice<Action>('/v1/actions', proposal, key)
        : ([await api.create<Action>('/v1/actions', proposal, key)] as const);
      // With no key, a proposal that comes after its twin has ended is a new action.
      const first = created.find(isUnderWay) ?? created[0];
      const path = `/v1/actions/${first.id}`;
      const story: (typeof stories)[number] = { path, order, commands: [], seen: [] };
      stories.push(story);
      if (first.status === 'preparing') await api.waitFor<Action>(path, ({ status }) => status !== 'preparing');
      if (code === 'brief') await pause(random.between(0, LONGEST_DITHER_MS));

      async function say(word: Word): Promise<void> {
        const body =
          word === 'cancel' ? {} : { by: word === 'stranger' ? word : by, ...(word === 'reply' && { text: 'Yes' }) };
        const { status } = await api.command(`${path}/${word === 'stranger' ? 'confirm' : word}`, body);
        story.commands.push({ word, status });
      }
      await Promise.all(random.shuffled<Word>(RACES[random.weighted(ODDS)]).map(say));

      for (;;) {
        const { status, attempts } = await api.waitFor<Action>(path, (action) => !isUnderWay(action));
        story.seen.push(status);
        if (status !== 'retryable_failed') return;
        const retry = () => api.command(`${path}/retry`, {}, `after-${attempts}`);
        await (random.chance(0.8) ? Promise.all([retry(), retry()]) : api.command(`${path}/cancel`, {}));
      }
    },

    async judge({ ledger }) {
      const rows = ledger.filter(({ order_id }) => order_id.startsWith('order-'));
      return checkActions(await withFinal(api, stories), rows);
    },
  };
}
