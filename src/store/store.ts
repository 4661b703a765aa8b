import type { Commit, Receipt, Thread } from '../domain/rooms/ledger';
import type { MessageEvent, RoomEvent } from '../domain/rooms/log';
import type { StoredRoom } from '../domain/rooms/room';
import type { Driver } from './drivers';
import * as reads from './reads';
import { migrate, type Db } from './schema';
import * as writes from './writes';

/** Rooms in SQL. A call fails while the database is away, and the next works once it is back. */
export class Store {
  private migrated?: Promise<void>;

  constructor(private readonly driver: Driver) {}

  /** Brings the tables up to date. Safe to repeat, and to run from several processes at once. */
  migrate(): Promise<void> {
    const { driver } = this;
    return (this.migrated ??= driver
      .run(() => migrate(driver.db, driver.lock))
      .catch((error: unknown) => {
        this.migrated = undefined;
        throw error;
      }));
  }

  close(): Promise<void> {
    return this.driver.db.destroy();
  }

  /** Writes all of a change or none of it, numbering its events. False if it does not follow the stored revision. */
  commit(change: Commit): Promise<boolean> {
    return this.use((db) => writes.commit(db, change));
  }

  claim(attempt: writes.AttemptKey, runId: string): Promise<writes.Claim> {
    return this.use((db) => writes.claim(db, attempt, runId));
  }

  /** The state that the latest commit left. */
  room(roomId: string): Promise<StoredRoom | undefined> {
    return this.use((db) => reads.room(db, roomId));
  }

  events(roomId: string, after: number, limit: number): Promise<RoomEvent[]> {
    return this.use((db) => reads.events(db, roomId, after, limit));
  }

  /** The last messages of a thread, oldest first. */
  messages(roomId: string, window: reads.Window): Promise<MessageEvent[]> {
    return this.use((db) => reads.messages(db, roomId, window));
  }

  /** The `seq` through which a member has seen a thread, or 0. */
  watermark(roomId: string, threadId: string, memberId: string): Promise<number> {
    return this.use((db) => reads.watermark(db, roomId, threadId, memberId));
  }

  thread(roomId: string, threadId: string): Promise<Thread> {
    return this.use((db) => reads.thread(db, roomId, threadId));
  }

  receipts(roomId: string, keys: string[]): Promise<Receipt[]> {
    return this.use((db) => reads.receipts(db, roomId, keys));
  }

  private async use<T>(work: (db: Db) => Promise<T>): Promise<T> {
    await this.migrate();
    return this.driver.run(() => work(this.driver.db));
  }
}
