import type { RoomEvent } from '../../src/domain/rooms/log';
import { checkRooms, type Post } from '../checks/rooms';
import { RoomReader } from './room-reader';
import type { Workload, World } from './workload';

const POSTS_PER_ROOM = 3;
const MEMBERS = [
  { handle: 'ada', agent: 'remote' },
  { handle: 'linus', agent: 'remote' },
  { handle: 'grace', agent: 'added' },
];

interface OpenRoom {
  reader: RoomReader;
  posts: Post[];
}

export function rooms(world: World): Workload {
  const opened = new Map<string, Promise<OpenRoom>>();

  async function create(name: string, routesByLead: boolean): Promise<OpenRoom> {
    const routing = routesByLead ? { routing: 'lead', lead_member_id: 'ada' } : {};
    const settings = { name, members: MEMBERS, ...routing, turn_timeout_s: 6, defer_timeout_s: 3 };
    return { reader: await RoomReader.create(world, settings), posts: [] };
  }

  /** A room that the operator has ended, or a restore has cut, is followed by a new one. */
  async function roomNumbered(number: number): Promise<OpenRoom> {
    for (let generation = 1; ; generation++) {
      const name = `Room ${number}.${generation}`;
      const opening = opened.get(name) ?? create(name, number % 2 === 0);
      opened.set(name, opening);
      const room = await opening;
      if (!room.reader.interference && !room.reader.hasLost) return room;
    }
  }

  return {
    async play(index, random) {
      const { reader, posts } = await roomNumbered(Math.floor(index / POSTS_PER_ROOM));
      const text = `${random.pick(['', '@linus ', '@grace '])}Message ${index}`;
      // Those who share a thread supersede each other.
      const message = { text, by: 'kim', ...(random.chance(0.3) && { thread_id: 'shared' }) };
      const send = () => reader.post(message, `post-${index}`);
      const receipts = (await Promise.all([send(), send()])).flatMap((receipt) => receipt ?? []);
      posts.push(...receipts.map((receipt) => ({ ...receipt, text })));

      const endsDiscussion = (event: RoomEvent) =>
        event.kind === 'room.activity' && event.payload.discussion_event_id === receipts[0]?.event_id;
      if (receipts.length > 0) await reader.waitFor(endsDiscussion);
    },

    async wrapUp() {
      await Promise.all([...opened.values()].map(async (room) => (await room).reader.carryOn('kim')));
    },

    async judge({ calls }) {
      const all = await Promise.all(opened.values());
      const stories = all.map(async ({ reader, posts }) => ({ ...(await reader.story()), posts }));
      return checkRooms(await Promise.all(stories), calls);
    },
  };
}
