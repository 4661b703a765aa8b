import { setTimeout as pause } from 'node:timers/promises';
import type { TelegramMessage } from '../../examples/chat-approvals/stand-ins/telegram';
import type { Action } from '../../src/domain/actions/resource';
import { checkChats, type ChatStory } from '../checks/chats';
import { Random } from '../random';
import { TELEGRAM_CHANNEL } from '../settings';
import { followToEnd } from './actions';
import { inParallel, judgeOnceSettled, type Workload, type World } from './workload';

const FIRST_CHAT = 100_000;
const STRANGER = '7';
const REDELIVERED = 0.5;
const LOST_REPLIES = 0.1;
/** A card whose sender was killed is not sent again, so a customer does not wait for one for ever. */
const PATIENCE_MS = 150_000;
const LOOK_GAP_MS = 500;

type Chat = Pick<ChatStory, 'order' | 'customer' | 'tapped'> & { id: string; seen: Action['status'][] };

/** Gives what `find` finds in a chat's session, or nothing once there is no more reason to wait. */
export async function lookFor<T>(
  { operator, stop }: World,
  session: string,
  find: () => T | undefined | Promise<T | undefined>,
): Promise<T | undefined> {
  const giveUpAt = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await find();
    if (found !== undefined || operator.hasDisturbed(session) || Date.now() > giveUpAt) return found;
    await pause(LOOK_GAP_MS, undefined, { signal: stop });
  }
}

export const actionsIn = ({ api }: World, session: string): Promise<Action[]> =>
  api.list(`/v1/actions?session_id=${encodeURIComponent(session)}`);

export const cardIn = (world: World, chat: string): Promise<TelegramMessage | undefined> =>
  lookFor(world, `${TELEGRAM_CHANNEL}:${chat}`, () =>
    world.telegram.seen(chat).find(({ buttons }) => 'Confirm' in buttons),
  );

/** A customer writes to the bot, whose agent proposes a refund, and decides it on the card. */
export function chats(world: World): Workload {
  const { api, operator, telegram } = world;
  const played: Chat[] = [];
  const mishaps = new Random(world.seed, 'telegram');
  telegram.mishap = ({ chat }) => (chat !== '' && mishaps.chance(LOST_REPLIES) ? 'lose-reply' : undefined);

  // In a private chat, the session and the sender have the same name.
  const isDisturbed = ({ customer }: Chat): boolean => operator.hasDisturbed(customer);

  return {
    async play(index, random) {
      const id = String(FIRST_CHAT + index);
      const chat: Chat = { id, order: `chat-${index}`, customer: `${TELEGRAM_CHANNEL}:${id}`, seen: [] };
      played.push(chat);
      const deliver = (update: string): unknown => random.chance(REDELIVERED) && telegram.redeliver(update);

      deliver(telegram.say(id, chat.order));
      const card = await cardIn(world, id);
      if (!card) return;
      chat.tapped = random.chance(0.8) ? 'Confirm' : 'Decline';
      if (random.chance(0.3)) telegram.tap(STRANGER, card, 'Confirm');
      deliver(telegram.tap(id, card, chat.tapped));

      const isDecided = ({ status }: Action): boolean => status !== 'awaiting_confirmation' && status !== 'preparing';
      const action = await lookFor(world, chat.customer, async () =>
        (await actionsIn(world, chat.customer)).find(isDecided),
      );
      if (action) chat.seen.push(...(await followToEnd(world, `/v1/actions/${action.id}`, random)));
    },

    judge({ ledger }) {
      const rows = ledger.filter(({ order_id }) => order_id.startsWith('chat-'));
      async function storyOf(chat: Chat): Promise<ChatStory> {
        const actions = await inParallel(await actionsIn(world, chat.customer), async ({ id, workflow_id }) => ({
          final: await api.get<Action>(`/v1/actions/${id}`),
          seen: chat.seen,
          interference: operator.interferenceWith(workflow_id),
        }));
        return {
          ...chat,
          actions,
          messages: telegram.seen(chat.id).map(({ text }) => text),
          disturbed: isDisturbed(chat),
        };
      }
      return judgeOnceSettled(async () => checkChats(await inParallel(played, storyOf), rows));
    },
  };
}
