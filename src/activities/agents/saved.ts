import { hash } from '../../temporal/hash';
import type { Json } from '../../domain/shared/json';
import { KIB } from '../../domain/shared/text';
import type { SavedValue } from '../../domain/subagents/pauses';
import type { Database } from '../../store';

/** Anything larger stays out of the history, and out of the state that a room writes with each change. */
const MAX_CARRIED_BYTES = KIB;

/** The room or the run, and the task in it, that a value was saved for. */
export interface Owner {
  ownerId: string;
  taskId: string;
}

/** Keeps what a paused agent needs later: its state, its request and the outcome. */
export class SavedValues {
  /** Rooms always have a database. A run may have none, and then its workflow carries every value. */
  constructor(private readonly database: Pick<Database, 'use'> | undefined) {}

  /**
   * The largest state that an agent may save. With no database, a run's history must hold twenty states, each twice.
   */
  get maxStateBytes(): number {
    return this.database ? 8 * KIB * KIB : 256 * KIB;
  }

  async save({ ownerId, taskId }: Owner, given: unknown): Promise<SavedValue> {
    const text = JSON.stringify(given);
    const value = JSON.parse(text) as Json;
    if (!this.database || Buffer.byteLength(text) <= MAX_CARRIED_BYTES) return { value };
    const digest = hash(text);
    await this.database.use((store) => store.saveAgentState({ ownerId, taskId, digest }, value));
    return { digest };
  }

  /** Undefined if the value has been deleted, which happens only to a workflow that was reset. */
  async load({ ownerId, taskId }: Owner, saved: SavedValue): Promise<Json | undefined> {
    if ('value' in saved) return saved.value;
    return this.database?.use((store) => store.agentState({ ownerId, taskId, digest: saved.digest }));
  }
}
