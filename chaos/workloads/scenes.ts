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

/** A customer's thread with `billing`, who asks which order and proposes its refund. */
export async function openThread(world: World, order: string, by: string) {
  const settings = { name: order, members: MEMBERS, turn_timeout_s: 10, defer_timeout_s: 3 };
  const reader = await RoomReader.create(world, settings);
  const opening = await reader.post({ text: '@billing I would like a refund', by }, 'opening');
  const known: string[] = [];
  const isNews = (event: RoomEvent): boolean =>
    event.kind === 'room.activity' || (event.kind === 'turn.waiting' && !known.includes(event.payload.waiting_on));

  return {
    reader,
    /** What the turn waits for next, or nothing once its discussion has ended. */
    async nextWait(): Promise<string | undefined> {
      const event = opening && (await reader.waitFor(isNews));
      if (event?.kind !== 'turn.waiting') return undefined;
      known.push(event.payload.waiting_on);
      return event.payload.waiting_on;
    },
    /** Types a reply twice, under one key. */
    type(text: string): Promise<unknown> {
      const post = () => reader.post({ text, by, thread_id: opening?.thread_id }, text);
      return Promise.all([post(), post()]);
    },
    answer: (id: string) =>
      world.api.command(`/v1/clarifications/${id}/answer`, {
        answers: [{ question_id: 'q1', custom_text: order }],
        by,
      }),
  };
}

/** A customer asks a room for a refund, and then responds in the thread or over REST. */
export function scenes(world: World): Workload {
  const { api } = world;
  const played: Scene[] = [];

  return {
    async play(index, random) {
      const [order, by] = [`scene-${index}`, `customer-${index}`];
      const thread = await openThread(world, order, by);
      const scene: Scene = { reader: thread.reader, order, customer: by, confirmed: false };
      played.push(scene);

      for (let id = await thread.nextWait(); id !== undefined; id = await thread.nextWait()) {
        const types = random.chance(0.5);
        if (!id.startsWith('act_')) {
          await (types ? thread.type(order) : thread.answer(id));
          continue;
        }
        const { status } = await prepared(world, await api.get<Action>(`/v1/actions/${id}`));
        if (status !== 'awaiting_confirmation') continue;
        scene.confirmed = true;
        await (types ? thread.type('Yes please') : api.command(`/v1/actions/${id}/confirm`, { by }));
      }
    },

    async wrapUp() {
      await Promise.all(played.map(({ reader }) => reader.carryOn('kim')));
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
