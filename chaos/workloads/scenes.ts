import type { Action } from '../../src/domain/actions/resource';
import type { Clarification } from '../../src/domain/clarifications/resource';
import type { RoomEvent } from '../../src/domain/rooms/log';
import { checkScenes } from '../checks/scenes';
import { prepared } from './actions';
import { RoomReader } from './room-reader';
import { inParallel, type Workload, type World } from './workload';

const MEMBERS = [
  { handle: 'billing', agent: 'billing' },
  { handle: 'ada', agent: 'remote' },
];

interface Scene {
  reader: RoomReader;
  order: string;
  customer: string;
  confirmed: boolean;
}

/** A customer asks a room for a refund, and then responds in the thread or over REST. */
export function scenes(world: World): Workload {
  const { api } = world;
  const played: Scene[] = [];

  return {
    async play(index, random) {
      const [order, by] = [`scene-${index}`, `customer-${index}`];
      const settings = { name: order, members: MEMBERS, turn_timeout_s: 10, defer_timeout_s: 3 };
      const reader = await RoomReader.create(world, settings);
      const scene: Scene = { reader, order, customer: by, confirmed: false };
      played.push(scene);
      const opening = await reader.post({ text: '@billing I would like a refund', by }, 'opening');
      if (!opening) return;

      /** What the turn waits for next, or nothing once its discussion has ended. */
      const known: string[] = [];
      async function nextWait(): Promise<string | undefined> {
        const isNews = (event: RoomEvent): boolean =>
          event.kind === 'room.activity' ||
          (event.kind === 'turn.waiting' && !known.includes(event.payload.waiting_on));
        const event = await reader.waitFor(isNews);
        if (event?.kind !== 'turn.waiting') return undefined;
        known.push(event.payload.waiting_on);
        return event.payload.waiting_on;
      }
      /** Types the reply into the thread twice under one key, or sends the command. */
      async function respond(text: string, path: string, body: object): Promise<void> {
        const type = () => reader.post({ text, by, thread_id: opening?.thread_id }, text);
        await (random.chance(0.5) ? Promise.all([type(), type()]) : api.command(path, { ...body, by }));
      }

      for (let id = await nextWait(); id !== undefined; id = await nextWait()) {
        if (id.startsWith('act_')) {
          const { status } = await prepared(world, await api.get<Action>(`/v1/actions/${id}`));
          if (status !== 'awaiting_confirmation') continue;
          scene.confirmed = true;
          await respond('Yes please', `/v1/actions/${id}/confirm`, {});
        } else {
          await respond(order, `/v1/clarifications/${id}/answer`, {
            answers: [{ question_id: 'q1', custom_text: order }],
          });
        }
      }
    },

    async judge({ ledger }) {
      const stories = await inParallel(played, async ({ reader, ...scene }) => ({
        ...scene,
        ...(await reader.story()),
        questions: await api.list<Clarification>(`/v1/clarifications?session_id=${reader.id}`),
        actions: await api.list<Action>(`/v1/actions?session_id=${reader.id}`),
      }));
      return checkScenes(
        stories,
        ledger.filter(({ order_id }) => order_id.startsWith('scene-')),
      );
    },
  };
}
