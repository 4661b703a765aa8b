import { setTimeout as pause } from 'node:timers/promises';
import type { Action } from '../../src/domain/actions/resource';
import { checkActions, holdsItsTwins, type ActionStory, type Word } from '../checks/actions';
import type { Random } from '../random';
import { inParallel, withFinal, type Workload, type World } from './workload';

const CODES = { fenced: 13, in_worker: 12, punctual: 10, blind: 9, added: 5, brief: 1 };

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
/** The share of agents that plan again while their customer thinks, and so propose a twin. */
const FORGETFUL_AGENTS = 0.1;

/** Around the `confirmTtlS` of `brief`, so that confirmations race with expiry. */
const LONGEST_THOUGHT_MS = 6000;

type Story = Omit<ActionStory, 'final'> & { path: string };

export const isUnderWay = ({ status }: Action): boolean =>
  ['preparing', 'awaiting_confirmation', 'approved', 'executing', 'reconciling'].includes(status);

/** The action once its preview has run. */
export async function prepared({ api }: World, action: Action): Promise<Action> {
  const isPrepared = ({ status }: Action): boolean => status !== 'preparing';
  return isPrepared(action) ? action : api.waitFor(`/v1/actions/${action.id}?until=prepared`, isPrepared);
}

/** Proposes a refund and waits for its preview. By default its customer and its session are named after the order. */
export async function proposeRefund(
  world: World,
  refund: { code: string; order: string; customer?: string; session?: string; amount?: number },
): Promise<Action> {
  const { code, order, customer = order, session = order, amount } = refund;
  const proposal = { session_id: session, code, arguments: { order_id: order, amount }, customer: { id: customer } };
  return prepared(world, await world.api.create<Action>('/v1/actions', proposal, order));
}

/** Waits for an action's outcome, and retries or gives up each time that it rests. Gives each outcome that it saw. */
export async function followToEnd({ api, operator }: World, path: string, random: Random): Promise<Action['status'][]> {
  const seen: Action['status'][] = [];
  for (;;) {
    const { status, attempts, workflow_id } = await api.waitFor<Action>(path, (action) => !isUnderWay(action));
    seen.push(status);
    if (status !== 'retryable_failed' || operator.interferenceWith(workflow_id)) return seen;
    const retry = () => api.command(`${path}/retry`, { attempt: attempts });
    await (random.chance(0.8) ? Promise.all([retry(), retry()]) : api.command(`${path}/cancel`, { attempt: attempts }));
  }
}

export function actions(world: World): Workload {
  const { api } = world;
  const stories: Story[] = [];

  /** Proposes the same refund from another session. If that is let in too early, its customer confirms it as well. */
  async function proposeTwin(story: Story, { code, arguments: args, customer }: Action): Promise<void> {
    const session_id = `${story.order}-twin-${story.twins.length}`;
    const proposal = { session_id, code, arguments: args, customer };
    const { status, body } = await api.tryCreate<Action>('/v1/actions', proposal, session_id);
    if (status === 409) return void story.twins.push({ admitted: false });
    const original = (await api.get<Action>(story.path)).status;
    story.twins.push({ admitted: true, original });
    const path = `/v1/actions/${body.id}`;
    await prepared(world, body);
    await (holdsItsTwins(original)
      ? api.command(`${path}/confirm`, { by: customer.id })
      : api.command(`${path}/cancel`, {}));
  }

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
      const story: Story = { path, order, commands: [], seen: [], twins: [] };
      stories.push(story);
      await prepared(world, first);
      const isForgetful = random.chance(FORGETFUL_AGENTS);
      if (code === 'brief' || isForgetful) await pause(random.between(0, LONGEST_THOUGHT_MS));
      if (isForgetful) await proposeTwin(story, first);

      async function say(word: Word): Promise<void> {
        const body =
          word === 'cancel' ? {} : { by: word === 'stranger' ? word : by, ...(word === 'reply' && { text: 'Yes' }) };
        const { status } = await api.command(`${path}/${word === 'stranger' ? 'confirm' : word}`, body);
        story.commands.push({ word, status });
      }
      await Promise.all(random.shuffled<Word>(RACES[random.weighted(ODDS)]).map(say));
      story.seen.push(...(await followToEnd(world, path, random)));
    },

    /** By now the operator has had every chance to end the claims of the actions that stayed unknown. */
    async wrapUp() {
      const unknown = stories.filter(({ seen }) => seen.at(-1) === 'unknown_outcome');
      await inParallel(unknown, async (story) => proposeTwin(story, await api.get<Action>(story.path)));
    },

    async judge({ ledger }) {
      const rows = ledger.filter(({ order_id }) => order_id.startsWith('order-'));
      return checkActions(await withFinal(world, stories), rows);
    },
  };
}
