import { setTimeout as pause } from 'node:timers/promises';
import { hash, randomId } from '../../temporal/hash';
import type { CreateErasure, Erasure, Kept } from '../../domain/journal/erasure';
import { KEY_REUSED, ParleyError } from '../../domain/shared/errors';
import { timestamp } from '../../domain/shared/time';
import type { ErasureRow } from '../../store/journal-tables';
import { scrub } from '../../store/scrub';
import { timeOrNull } from '../lists';
import { ErasureJob, type ErasureServices } from './job';
import type { Target } from './scope';

/** If a process dies in mid-erasure, another takes over after this many sweep intervals. */
const LEASE_SWEEPS = 3;
/** The pause between two steps is a tenth of the time that the erasure has been waiting, and at least this. */
const SHORTEST_PAUSE_MS = 50;
const ERASURES_AT_ONCE = 4;

function toErasure({ id, created_at, ended_at, erased, kept }: ErasureRow): Erasure {
  return {
    id,
    status: ended_at === null ? 'running' : 'done',
    created_at: timestamp(created_at),
    ended_at: timeOrNull(ended_at),
    erased,
    kept: JSON.parse(kept) as Kept[],
  };
}

/** Keeps erasures in the database, and works on those that no other process is working on. */
export class Eraser {
  private readonly running = new Map<string, Promise<void>>();

  constructor(private readonly services: ErasureServices) {}

  /** `isNew` is false for a repeat under the same key. */
  async create(target: CreateErasure, key = randomId()): Promise<{ erasure: Erasure; isNew: boolean }> {
    const { storage } = this.services;
    const { queue } = storage;
    const id = `era_${hash(queue, key)}`;
    const now = storage.now();
    const encoded = await storage.codec.encode(target, id);
    // With the key in it, the digest does not tell a reader of the database who was erased.
    const row = {
      id,
      queue,
      target: encoded,
      digest: hash(key, target),
      created_at: now,
      ended_at: null,
      erased: 0,
      kept: '[]',
      due_at: now,
    };
    const inserted = await storage.query((db) =>
      db
        .insertInto('parley_erasures')
        .values(row)
        .onConflict((conflict) => conflict.doNothing())
        .returning('id')
        .execute(),
    );
    const stored = inserted.length > 0 ? row : await this.row(id);
    if (stored?.digest !== row.digest) throw new ParleyError(KEY_REUSED);
    await storage.database.flush();
    this.resume().catch((error: unknown) => this.warn(error));
    return { erasure: toErasure(stored), isNew: inserted.length > 0 };
  }

  async find(id: string): Promise<Erasure | undefined> {
    const row = await this.row(id);
    return row && toErasure(row);
  }

  /** Takes up the erasures that are due, and does not wait for them. */
  async resume(): Promise<void> {
    const { storage } = this.services;
    const due = await storage.query((db) =>
      db
        .selectFrom('parley_erasures')
        .selectAll()
        .where('queue', '=', storage.queue)
        .where(storage.isDue('due_at'))
        .orderBy('due_at')
        .limit(ERASURES_AT_ONCE)
        .execute(),
    );
    for (const row of due) {
      if (this.running.has(row.id) || this.running.size >= ERASURES_AT_ONCE || storage.closed) continue;
      const work = this.work(row).catch((error: unknown) => this.warn(error));
      this.running.set(
        row.id,
        work.finally(() => this.running.delete(row.id)),
      );
    }
  }

  async idle(): Promise<void> {
    await Promise.all(this.running.values());
  }

  private async work(row: ErasureRow): Promise<void> {
    const { storage } = this.services;
    const steps = this.stepsOf(row);
    let lease = await this.renew(row.id, row.due_at);
    while (lease !== undefined && !storage.closed && !(await steps.next()).done)
      lease = await this.renew(row.id, lease);
  }

  private async *stepsOf({ id, target }: ErasureRow): AsyncGenerator<void> {
    const { storage } = this.services;
    const rest = (ms: number): Promise<void> =>
      pause(Math.min(ms, storage.sweepMs), undefined, { signal: storage.closing.signal });
    const update = (values: Partial<ErasureRow>): Promise<unknown> =>
      storage.query((db) => db.updateTable('parley_erasures').set(values).where('id', '=', id).execute());
    if (target !== null) {
      const job = new ErasureJob(this.services, id, await storage.codec.decode<Target>(target, id));
      while (!(await job.step())) yield await rest(Math.max(job.waitedMs / 10, SHORTEST_PAUSE_MS));
      // It names the person, so it must go before the file is scrubbed.
      await update({ target: null });
    }
    if (!storage.isPostgres) {
      const steps = scrub((work) => storage.query(work));
      // Other writers get their turn at the lock, and this process's requests get theirs at the event loop.
      for (let began = Date.now(); !(await steps.next()).done; began = Date.now()) yield await rest(Date.now() - began);
    }
    await update({ due_at: null, ended_at: storage.now() });
  }

  /** Takes or extends the lease, whose end is `due_at`. Gives its new end, or undefined if another process has taken over or finished. */
  private async renew(id: string, held: number | null): Promise<number | undefined> {
    const { storage } = this.services;
    const due_at = storage.inSweeps(LEASE_SWEEPS);
    const renewed = await storage.query((db) =>
      db
        .updateTable('parley_erasures')
        .set({ due_at })
        .where('id', '=', id)
        .where('due_at', '=', held)
        .returning('id')
        .execute(),
    );
    return renewed.length > 0 ? due_at : undefined;
  }

  private row(id: string): Promise<ErasureRow | undefined> {
    const { storage } = this.services;
    return storage.query((db) =>
      db
        .selectFrom('parley_erasures')
        .selectAll()
        .where('id', '=', id)
        .where('queue', '=', storage.queue)
        .executeTakeFirst(),
    );
  }

  private warn(error: unknown): void {
    this.services.storage.warn('An erasure was interrupted, and will be taken up again', error);
  }
}
