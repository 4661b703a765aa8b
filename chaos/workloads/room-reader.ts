import { setTimeout as pause } from 'node:timers/promises';
import type { RoomEvent } from '../../src/domain/rooms/log';
import type { Interference } from '../checks/check';
import type { RoomStory } from '../checks/rooms';
import type { World } from './workload';

interface Room {
  id: string;
  workflow_id: string;
  status: string;
}

export interface Receipt {
  event_id: string;
  thread_id: string;
  seq?: number;
}

const WAIT_S = 10;
const GAP_MS = 250;

/** One room as its clients use it. They share one reader of its log. */
export class RoomReader {
  private readonly followed: RoomEvent[] = [];
  private reading?: Promise<void>;
  private isClosed = false;
  private waiters = 0;
  private lastUsedAt = Date.now();

  private constructor(
    private readonly world: World,
    private readonly room: Room,
    private readonly createdAt: number,
  ) {}

  static async create(world: World, settings: { name: string }): Promise<RoomReader> {
    const createdAt = Date.now();
    const [room] = await world.api.createTwice<Room>('/v1/rooms', settings, settings.name);
    return new RoomReader(world, room, createdAt);
  }

  get id(): string {
    return this.room.id;
  }

  get interference(): Interference | undefined {
    return this.world.operator.interferenceWith(this.room.workflow_id);
  }

  /** Whether a restore of the database may have taken a part of its log. */
  get hasLost(): boolean {
    const inUseUntil = this.waiters > 0 ? Infinity : this.lastUsedAt;
    return this.world.losses.some(({ from, to }) => this.createdAt < to && from < inUseUntil);
  }

  /** Gives nothing if the operator has closed the room. */
  async post(message: object, key: string): Promise<Receipt | undefined> {
    const { status, body } = await this.world.api.tryCreate<Receipt>(`/v1/rooms/${this.id}/messages`, message, key);
    this.lastUsedAt = Date.now();
    if (status !== 409) return body;
    if (!this.interference) throw new Error(`${this.id} refused a post: ${JSON.stringify(body)}`);
    return undefined;
  }

  /** The first event that matches, or nothing if the room closes without one or may have lost it. */
  async waitFor(matches: (event: RoomEvent) => boolean): Promise<RoomEvent | undefined> {
    this.waiters++;
    while (!this.followed.some(matches) && !this.isClosed && !this.hasLost) {
      await (this.reading ??= this.readMore().finally(() => (this.reading = undefined)));
    }
    this.waiters--;
    this.lastUsedAt = Date.now();
    return this.followed.find(matches);
  }

  /** After a restore, the room must still take a message and discuss it. */
  async carryOn(by: string): Promise<void> {
    if (!this.hasLost || this.interference) return;
    const { event_id } = (await this.post({ text: '@ada Are you still there?', by }, 'after the restore')) ?? {};
    const hasEnded = (event: RoomEvent): boolean =>
      event.kind === 'room.activity' && event.payload.discussion_event_id === event_id;
    for (const log: RoomEvent[] = []; !log.some(hasEnded);) log.push(...(await this.read(log, WAIT_S)));
  }

  /** What its reader saw, beside a fresh read of the whole log. */
  async story(): Promise<Omit<RoomStory, 'posts'>> {
    const log: RoomEvent[] = [];
    for (let page = await this.read(log, 0); page.length > 0; page = await this.read(log, 0)) log.push(...page);
    // A member's turn may go on after its clients have left, so a later restore can cut the room too.
    const wasCutLater =
      log.some(({ kind }) => kind === 'room.gap') && this.world.losses.some(({ to }) => this.createdAt < to);
    const hasLost = this.hasLost || wasCutLater;
    return { id: this.id, followed: this.followed, log, interference: this.interference, hasLost };
  }

  private async readMore(): Promise<void> {
    const page = await this.read(this.followed, WAIT_S);
    this.followed.push(...page);
    if (page.length > 0) return;
    this.isClosed = (await this.world.api.get<Room>(`/v1/rooms/${this.id}`)).status === 'closed';
    await pause(GAP_MS, undefined, { signal: this.world.stop });
  }

  private async read(known: RoomEvent[], waitS: number): Promise<RoomEvent[]> {
    const query = `after=${known.at(-1)?.seq ?? 0}&limit=1000${waitS > 0 ? `&wait=${waitS}` : ''}`;
    return (await this.world.api.get<{ items: RoomEvent[] }>(`/v1/rooms/${this.id}/events?${query}`)).items;
  }
}
