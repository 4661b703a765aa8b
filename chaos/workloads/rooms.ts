import type { RoomEvent } from '../../src/domain/rooms/log';
import { checkRooms, type Post } from '../checks/rooms';
import { RoomReader } from './room-reader';
import type { Workload, World } from './workload';

const ROOMS = 4;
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

  /** A room that the operator has ended is followed by a new one. */
  async function roomNumbered(number: number): Promise<OpenRoom> {
    for (let generation = 1; ; generation++) {
      const name = `Room ${number}.${generation}`;
      const opening = opened.get(name) ?? create(name, number % 2 === 0);
      opened.set(name, opening);
      const room = await opening;
      if (!room.reader.interference) return room;
    }
  }

  return {
    async play(index, random) {
      const { reader, posts } = await roomNumbered(index % ROOMS);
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

    async judge({ calls }) {
      const all = await Promise.all(opened.values());
      const stories = all.map(async ({ reader, posts }) => ({ ...(await reader.story()), posts }));
      return checkRooms(await Promise.all(stories), calls);
    },
  };
}
