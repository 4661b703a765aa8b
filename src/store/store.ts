import type { Commit, Receipt, Thread } from '../domain/rooms/ledger';
import type { MessageEvent, RoomDraft, RoomEvent } from '../domain/rooms/log';
import type { TurnResult, StoredRoom } from '../domain/rooms/room';
import type { Json } from '../domain/shared/json';
import * as agentStates from './agent-states';
import * as calls from './calls';
import type { Codec } from './codec';
import type { Driver } from './drivers';
import { migrate } from './migrations';
import * as reads from './reads';
import type { Db } from './schema';
import * as writes from './writes';

/** Rooms in SQL. A call fails while the database is away, and the next works once it is back. */
export class Store {
  private migrated?: Promise<void>;
  private createdAt?: string;

  constructor(private readonly driver: Driver) {}

  /** Brings the tables up to date. Safe to repeat, and to run from several processes at once. */
  migrate(): Promise<void> {
    const { driver } = this;
    return (this.migrated ??= driver
      .run(() => migrate(driver))
      .catch((error: unknown) => {
        this.migrated = undefined;
        throw error;
      }));
  }

  close(): Promise<void> {
    return this.driver.db.destroy();
  }

  /** When the tables were first made. Every copy of this database has the same, and no other database does. */
  async identity(): Promise<string> {
    return (this.createdAt ??= await this.use(async (db) => {
      const first = db.selectFrom('parley_schema_migrations').select('timestamp').orderBy('name');
      return (await first.executeTakeFirstOrThrow()).timestamp;
    }));
  }

  /** Writes all of a change or none of it, numbering its events. False if it does not follow the stored revision. */
  commit(change: Commit): Promise<boolean> {
    return this.use((db, codec) => writes.commit(db, codec, change));
  }

  startAttempt(attempt: calls.AttemptKey, runId: string): Promise<writes.AttemptStart> {
    return this.use((db) => writes.startAttempt(db, attempt, runId));
  }

  /** The state that the latest commit left. */
  room(roomId: string): Promise<StoredRoom | undefined> {
    return this.use((db, codec) => reads.room(db, codec, roomId));
  }

  /** With `maxBytes`, fewer than `limit` does not mean that the log has ended. */
  events(roomId: string, after: number, limit: number, maxBytes?: number): Promise<RoomEvent[]> {
    return this.use((db, codec) => reads.events(db, codec, roomId, after, limit, maxBytes));
  }

  /** The last messages of a thread, oldest first. */
  messages(roomId: string, window: reads.Window): Promise<MessageEvent[]> {
    return this.use((db, codec) => reads.messages(db, codec, roomId, window));
  }

  /** The last `turn.waiting` events of a thread, oldest first. */
  requests(roomId: string, threadId: string, limit: number): Promise<reads.WaitingEvent[]> {
    return this.use((db, codec) => reads.requests(db, codec, roomId, threadId, limit));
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
    return this.use((db) => calls.update(db, attempt, {}));
  }

  async writeDraft(attempt: calls.AttemptKey, value: RoomDraft): Promise<boolean> {
    const draft = await this.driver.codec.encode(value, attempt.roomId);
    return this.use((db) => calls.update(db, attempt, { draft }));
  }

  async endCall(attempt: calls.AttemptKey, value: TurnResult): Promise<boolean> {
    const outcome = await this.driver.codec.encode(value, attempt.roomId);
    return this.use((db) => calls.update(db, attempt, { outcome }));
  }

  cancelCall(attempt: calls.AttemptKey): Promise<void> {
    return this.use((db) => calls.remove(db, attempt));
  }

  drafts(roomIds: string[]): Promise<calls.StoredDraft[]> {
    return this.use((db, codec) => calls.drafts(db, codec, roomIds));
  }

  async saveAgentState(key: agentStates.StateKey, value: Json): Promise<void> {
    const encoded = await this.driver.codec.encode(value, key.ownerId);
    return this.use((db) => agentStates.save(db, key, encoded));
  }

  agentState(key: agentStates.StateKey): Promise<Json | undefined> {
    return this.use((db, codec) => agentStates.read(db, codec, key));
  }

  /** Deletes what some tasks saved. A sub-agent run is its own only task. A room's commits do this for its turns. */
  forgetAgentStates(ownerId: string, taskIds = [ownerId]): Promise<void> {
    return this.use((db) => agentStates.remove(db, ownerId, taskIds));
  }

  private async use<T>(work: (db: Db, codec: Codec) => Promise<T>): Promise<T> {
    await this.migrate();
    return this.driver.run(() => work(this.driver.db, this.driver.codec));
  }
}
