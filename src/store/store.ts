import type { Commit, Receipt, Thread } from '../domain/rooms/ledger';
import type { MessageEvent, RoomDraft, RoomEvent } from '../domain/rooms/log';
import type { TurnResult, StoredRoom } from '../domain/rooms/room';
import type { Json } from '../domain/shared/json';
import * as agentStates from './agent-states';
import * as authors from './authors';
import * as calls from './calls';
import type { Codec } from './codec';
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
    return this.use((db, codec) => writes.commit(db, codec, change));
  }

  claim(attempt: calls.AttemptKey, runId: string): Promise<writes.Claim> {
    return this.use((db) => writes.claim(db, attempt, runId));
  }

  /** The state that the latest commit left. */
  room(roomId: string): Promise<StoredRoom | undefined> {
    return this.use((db, codec) => reads.room(db, codec, roomId));
  }

  events(roomId: string, after: number, limit: number): Promise<RoomEvent[]> {
    return this.use((db, codec) => reads.events(db, codec, roomId, after, limit));
  }

  /** The last messages of a thread, oldest first. */
  messages(roomId: string, window: reads.Window): Promise<MessageEvent[]> {
    return this.use((db, codec) => reads.messages(db, codec, roomId, window));
  }

  /** The `seq` through which a member has seen a thread, or 0. */
  watermark(roomId: string, threadId: string, memberId: string): Promise<number> {
    return this.use((db, codec) => reads.watermark(db, codec, roomId, threadId, memberId));
  }

  thread(roomId: string, threadId: string): Promise<Thread> {
    return this.use((db, codec) => reads.thread(db, codec, roomId, threadId));
  }

  receipts(roomId: string, keys: string[]): Promise<Receipt[]> {
    return this.use((db) => reads.receipts(db, roomId, keys));
  }

  /** Undefined once the attempt has ended or been cancelled. */
  call(attempt: calls.AttemptKey): Promise<calls.Call | undefined> {
    return this.use((db, codec) => calls.read(db, codec, attempt));
  }

  /** Shows that a call is alive. False if it has been cancelled. */
  beat(attempt: calls.AttemptKey): Promise<boolean> {
    return this.write((db) => calls.update(db, attempt, {}));
  }

  async writeDraft(attempt: calls.AttemptKey, value: RoomDraft): Promise<boolean> {
    const draft = await this.driver.codec.encode(value, attempt.roomId);
    return this.write((db) => calls.update(db, attempt, { draft }));
  }

  async endCall(attempt: calls.AttemptKey, value: TurnResult): Promise<boolean> {
    const outcome = await this.driver.codec.encode(value, attempt.roomId);
    return this.write((db) => calls.update(db, attempt, { outcome }));
  }

  cancelCall(attempt: calls.AttemptKey): Promise<void> {
    return this.write((db) => calls.remove(db, attempt));
  }

  drafts(roomIds: string[]): Promise<calls.StoredDraft[]> {
    return this.use((db, codec) => calls.drafts(db, codec, roomIds));
  }

  async saveAgentState(key: agentStates.StateKey, value: Json): Promise<void> {
    const encoded = await this.driver.codec.encode(value, key.ownerId);
    return this.write((db) => agentStates.save(db, key, encoded));
  }

  agentState(key: agentStates.StateKey): Promise<Json | undefined> {
    return this.use((db, codec) => agentStates.read(db, codec, key));
  }

  /** Deletes what a sub-agent run saved. A room's commits do that for its turns. */
  forgetAgentStates(runId: string): Promise<void> {
    return this.write((db) => agentStates.remove(db, runId, [runId]));
  }

  /** Blanks a person's messages in every room. Safe to repeat. */
  eraseAuthor(subject: string): Promise<void> {
    return this.use((db, codec) => authors.erase(db, codec, subject));
  }

  /** On SQLite, a write outside a transaction that finds the file busy would leave its connection unable to commit. */
  private write<T>(work: (db: Db) => Promise<T>): Promise<T> {
    return this.use((db) => db.transaction().execute(work));
  }

  private async use<T>(work: (db: Db, codec: Codec) => Promise<T>): Promise<T> {
    await this.migrate();
    return this.driver.run(() => work(this.driver.db, this.driver.codec));
  }
}
