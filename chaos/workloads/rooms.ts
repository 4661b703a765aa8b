import type { RoomEvent } from '../../src/domain/rooms/log';
import { checkRooms, type Post, type RoomStory } from '../checks/rooms';
import type { Workload, World } from './workload';

const ROOMS = 4;
const MEMBERS = ['ada', 'linus', 'grace'].map((handle) => ({ handle, agent: 'remote' }));

export function rooms({ api }: World): Workload {
  const opened = new Map<number, Promise<Omit<RoomStory, 'log'>>>();

  async function open(number: number): Promise<Omit<RoomStory, 'log'>> {
    const routing = number % 2 === 0 ? { routing: 'lead', lead_member_id: 'ada' } : {};
    const settings = { name: `Room ${number}`, members: MEMBERS, ...routing, turn_timeout_s: 6, defer_timeout_s: 3 };
    const [{ id }] = await api.createTwice<{ id: string }>('/v1/rooms', settings, settings.name);
    return { id, posts: [], followed: [] };
  }

  async function read(id: string, after: number, waitS: number): Promise<RoomEvent[]> {
    const path = `/v1/rooms/${id}/events?after=${after}&limit=1000${waitS > 0 ? `&wait=${waitS}` : ''}`;
    return (await api.get<{ items: RoomEvent[] }>(path)).items;
  }

  async function wholeLog(id: string, after = 0): Promise<RoomEvent[]> {
    const page = await read(id, after, 0);
    const last = page.at(-1);
    return last ? [...page, ...(await wholeLog(id, last.seq))] : [];
  }

  /** One reader at a time for each room, however many clients wait on it. */
  const reading = new Map<string, Promise<unknown>>();
  function readOn({ id, followed }: Omit<RoomStory, 'log'>): Promise<unknown> {
    const next = () => read(id, followed.at(-1)?.seq ?? 0, 10).then((page) => followed.push(...page));
    const pending = reading.get(id) ?? next().finally(() => reading.delete(id));
    reading.set(id, pending);
    return pending;
  }

  return {
    async play(index, random) {
      const number = index % ROOMS;
      const opening = opened.get(number) ?? open(number);
      opened.set(number, opening);
      const room = await opening;
      const text = `${random.pick(['', '@linus ', '@grace '])}Message ${index}`;
      // Those who share a thread supersede each other.
      const message = { text, by: 'kim', ...(random.chance(0.3) && { thread_id: 'shared' }) };
      const receipts = await api.createTwice<Omit<Post, 'text'>>(
        `/v1/rooms/${room.id}/messages`,
        message,
        `post-${index}`,
      );
      room.posts.push(...receipts.map((receipt) => ({ ...receipt, text })));

      const [{ event_id }] = receipts;
      const ends = (event: RoomEvent) =>
        event.kind === 'room.activity' && event.payload.discussion_event_id === event_id;
      while (!room.followed.some(ends)) await readOn(room);
    },

    async judge({ journal }) {
      const all = await Promise.all(opened.values());
      return checkRooms(
        await Promise.all(all.map(async (room) => ({ ...room, log: await wholeLog(room.id) }))),
        journal,
      );
    },
  };
}
