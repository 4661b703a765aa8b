import { setTimeout as pause } from 'node:timers/promises';
import type { Action } from '../../src/domain/actions/resource';
import { checkCancels, type CancelStory } from '../checks/cancels';
import { TELEGRAM_CHANNEL } from '../settings';
import { followToEnd, prepared } from './actions';
import { actionsIn, cardIn, lookFor } from './chats';
import { openThread } from './scenes';
import { withFinal, type Workload, type World } from './workload';

const FIRST_CHAT = 200_000;
/** The share of customers who act only once the cancel has returned. The others race it. */
const LATE = 0.5;
const LONGEST_HEAD_START_MS = 1000;

/** A refund that waits, and one way to say yes to it. */
interface Offer {
  action: Action;
  sayYes: () => unknown;
  /** The policy consents by itself, or the "yes" cannot say what it is for. */
  consent?: 'policy' | 'none';
}

/** Gives nothing if the operator or a restore kept the offer from its customer. */
type Way = (order: string, by: string, index: number) => Promise<Offer | undefined>;

function waysIn(world: World): Record<string, Way> {
  const { api, telegram } = world;
  const read = (id: string) => api.get<Action>(`/v1/actions/${id}`);
  const reply = (session: string, by: string) =>
    api.command(`/v1/sessions/${session}/reply`, { text: 'Yes', by }, 'yes');

  async function propose(order_id: string, by: string, session_id = order_id): Promise<Action> {
    const proposal = { session_id, code: 'fenced', arguments: { order_id }, customer: { id: by } };
    return prepared(world, await api.create<Action>('/v1/actions', proposal, order_id));
  }

  const inChat =
    (by: 'tap' | 'typing'): Way =>
    async (order, _customer, index) => {
      const chat = String(FIRST_CHAT + index);
      const session = `${TELEGRAM_CHANNEL}:${chat}`;
      telegram.say(chat, order);
      const card = await cardIn(world, chat);
      const action = card && (await lookFor(world, session, async () => (await actionsIn(world, session))[0]));
      if (!action) return undefined;
      const send = () => (by === 'tap' ? telegram.tap(chat, card, 'Confirm') : telegram.say(chat, 'Yes'));
      return { action, sayYes: () => telegram.redeliver(send()) };
    };

  return {
    async REST(order, by) {
      const action = await propose(order, by);
      return { action, sayYes: () => api.command(`/v1/actions/${action.id}/confirm`, { by }) };
    },
    'a tap': inChat('tap'),
    async 'a link'(order, by) {
      const action = await propose(order, by);
      const { url } = await api.create<{ url: string }>('/v1/links', { resource_id: action.id, subject: by });
      return { action, sayYes: () => api.submit(url, { decision: 'confirm', revision: '1' }) };
    },
    "a session's reply": async (order, by) => ({ action: await propose(order, by), sayYes: () => reply(order, by) }),
    "a chat's reply": inChat('typing'),
    async "a room's reply"(order, by) {
      const thread = await openThread(world, order, by);
      const question = await thread.nextWait();
      if (question) await thread.answer(question);
      const id = question && (await thread.nextWait());
      return id ? { action: await prepared(world, await read(id)), sayYes: () => thread.type('Yes') } : undefined;
    },
    async 'a tool call'(order, by) {
      const call = { session_id: order, turn_id: order, customer: { id: by }, arguments: { order_id: order } };
      const { id } = await api.callTool('automatic', call);
      return id
        ? { action: await read(id), sayYes: () => api.callTool('automatic', call), consent: 'policy' }
        : undefined;
    },
    async 'a reply while two wait'(order, by) {
      const action = await propose(order, by);
      await propose(`second-of-${order}`, by, order);
      await reply(order, by);
      return { action, sayYes: () => reply(order, by), consent: 'none' };
    },
  };
}

/** A session is cancelled while its customer says yes, by each way in turn. */
export function cancels(world: World): Workload {
  const { api, operator } = world;
  const ways = Object.entries(waysIn(world));
  const stories: (Omit<CancelStory, 'final' | 'disturbed'> & { path: string; session: string })[] = [];

  return {
    async play(index, random) {
      const [way, makeOffer] = ways[index % ways.length] as [string, Way];
      const order = `cancel-${index}`;
      const offer = await makeOffer(order, `customer-${index}`, index);
      if (!offer) return;
      const { id, session_id: session } = offer.action;
      const isLate = random.chance(LATE);
      const consent = offer.consent ?? (isLate ? 'late' : 'racing');
      const story: (typeof stories)[number] = {
        path: `/v1/actions/${id}`,
        session,
        order,
        way,
        consent,
        named: false,
        seen: [],
      };
      stories.push(story);

      const soon = () => pause(random.between(0, LONGEST_HEAD_START_MS));
      const path = `/v1/sessions/${encodeURIComponent(session)}/cancel`;
      const cancelling = soon().then(() => api.create<{ cancelled: string[] }>(path, {}, order));
      const [{ cancelled }] = await Promise.all([cancelling, (isLate ? cancelling : soon()).then(offer.sayYes)]);
      story.named = cancelled.includes(id);
      story.seen.push(...(await followToEnd(world, story.path, random)));
    },

    async judge({ ledger }) {
      const judged = stories.map((story) => ({ ...story, disturbed: operator.hasDisturbed(story.session) }));
      const rows = ledger.filter(({ order_id }) => order_id.includes('cancel-'));
      return checkCancels(await withFinal(world, judged), rows);
    },
  };
}
