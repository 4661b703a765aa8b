import { setTimeout as pause } from 'node:timers/promises';
import { createErasureBody, type CreateErasure, type Erasure } from '../domain/journal/erasure';
import { needsJournal, notFound } from '../domain/shared/errors';
import type { Journal } from '../journal/journal';
import { eraseGrants } from '../store/grants';
import { Revocations } from './revocations';
import { withStatus, type CallOptions } from '../domain/calls';
import type { ClientContext } from './context';
import { checkBody } from './resources/commands';

const POLL_MS = 100;

/** Deletes a person's or a session's data from the journal and from Temporal. It needs the journal. */
export class Erasures {
  constructor(private readonly context: ClientContext) {}

  async create(body: CreateErasure, { idempotencyKey }: CallOptions = {}): Promise<Erasure> {
    const target = checkBody(createErasureBody, body);
    const { erasure, isNew } = await this.journal().eraser.create(target, idempotencyKey);
    // The erasure does these too, but it may have to wait its turn.
    if (isNew) await this.context.database.query((db) => eraseGrants(db, this.context.taskQueue, target));
    if (isNew && target.subject !== undefined) await new Revocations(this.context).revoke(target.subject);
    return withStatus(isNew ? 201 : 200, erasure);
  }

  /** With `waitS`, waits until it is done. */
  async get(id: string, { waitS = 0, signal }: CallOptions = {}): Promise<Erasure> {
    const { eraser, storage } = this.journal();
    const giveUpAt = Date.now() + waitS * 1000;
    for (;;) {
      const erasure = /^era_[0-9a-f]{32}$/.test(id) ? await eraser.find(id) : undefined;
      if (!erasure) throw notFound('erasure');
      if (erasure.status === 'done' || Date.now() >= giveUpAt) return withStatus(200, erasure);
      await pause(Math.min(POLL_MS, giveUpAt - Date.now()));
      signal?.throwIfAborted();
      if (storage.closed) return withStatus(200, erasure);
    }
  }

  private journal(): Journal {
    if (!this.context.journal) throw needsJournal('Erasure');
    return this.context.journal;
  }
}
