import { setTimeout as pause } from 'node:timers/promises';
import type { Notice } from '../domain/shared/record';
import { idOf, TARGETS_AT_ONCE, type Projector, type Target } from './projector';
import type { Storage } from './storage';

interface PendingNotice {
  target: Target;
  /** The history's length before the change. The change has committed once it is longer. Absent for `started`. */
  lengthBefore?: number;
  /** True if the feed's readers wait for the change. */
  hasEvents: boolean;
  dueAt: number;
  tries: number;
}

/** A notice comes before its workflow task commits, so the read waits. One read can then serve several changes. */
const DELAY_MS: Record<Notice, number> = { started: 100, events: 40, quiet: 2000 };
/** A long history costs more to read, so it is read less often. */
const DELAY_PER_EVENT_MS = 0.5;
/** The notices that fall due within one tick share their SQL. */
const TICK_MS = 60;
/** About 15 s in all. By then the workflow task has failed, and its next attempt sends a new notice. */
const MAX_TRIES = 8;
const OUTAGE_RETRY_MS = 1000;
/** In a long outage, what does not fit here is left to the sweeps. */
const MAX_PENDING = 50_000;

/** Projects what this worker's workflows say that they have changed. A notice is only a hint: the history decides. */
export class Notices {
  private readonly pending = new Map<string, PendingNotice>();
  private working?: Promise<void>;

  constructor(
    private readonly storage: Storage,
    private readonly projector: Projector,
  ) {}

  add(target: Target, notice: Notice, historyLength: number): void {
    if (this.storage.closed || this.pending.size >= MAX_PENDING) return;
    const dueAt = Date.now() + Math.max(DELAY_MS[notice], historyLength * DELAY_PER_EVENT_MS);
    this.merge({
      target,
      lengthBefore: notice === 'started' ? undefined : historyLength,
      hasEvents: notice === 'events',
      dueAt,
      tries: 0,
    });
    this.working ??= this.work();
  }

  /** Once the client is closing, resolves when what was pending has had one last try. */
  async idle(): Promise<void> {
    await this.working;
  }

  /** Keeps one notice for each resource. `isRetry` marks one that was put back, which is older than any other. */
  private merge(next: PendingNotice, { isRetry = false } = {}): void {
    const id = idOf(next.target);
    const other = this.pending.get(id);
    const [earlier, later] = isRetry ? [next, other ?? next] : [other, next];
    // A `started` notice must not bring the read forward, or the change would not have committed yet.
    const supersedes = earlier?.lengthBefore === undefined && later.lengthBefore !== undefined && later.hasEvents;
    const dueAt = supersedes ? later.dueAt : Math.min(next.dueAt, other?.dueAt ?? Infinity);
    this.pending.set(id, { ...later, lengthBefore: later.lengthBefore ?? earlier?.lengthBefore, dueAt });
  }

  private async work(): Promise<void> {
    for (let restMs = TICK_MS; this.pending.size > 0;) {
      await pause(restMs, undefined, { signal: this.storage.closing.signal }).catch(() => undefined);
      const due = this.takeDue();
      try {
        await this.project(due);
        restMs = due.length === TARGETS_AT_ONCE ? 0 : TICK_MS;
      } catch (error) {
        this.storage.warn('The journal is behind, and will catch up by itself', error);
        if (this.storage.closed) break;
        for (const each of due) this.merge(each, { isRetry: true });
        restMs = OUTAGE_RETRY_MS;
      }
      if (this.storage.closed) break;
    }
    this.working = undefined;
  }

  private takeDue(): PendingNotice[] {
    const now = this.storage.closed ? Infinity : Date.now();
    const due: PendingNotice[] = [];
    for (const [id, each] of this.pending) {
      if (each.dueAt > now) continue;
      this.pending.delete(id);
      if (due.push(each) === TARGETS_AT_ONCE) break;
    }
    return due;
  }

  private async project(due: PendingNotice[]): Promise<void> {
    const positions = await this.projector.positionsOf(due.map(({ target }) => target));
    // The client that created a resource has usually written its row, and an earlier read may have seen the change.
    const wanted = due.filter(({ target, lengthBefore = 0 }) => {
      const position = positions.get(idOf(target));
      return position?.run_id !== target.runId || position.history_length <= lengthBefore;
    });
    const reached = await this.projector.project(
      wanted.map(({ target }) => target),
      positions,
    );
    for (const [index, each] of wanted.entries()) {
      const { run_id, history_length = 0 } = reached[index] ?? {};
      const uncommitted = run_id === each.target.runId && history_length <= (each.lengthBefore ?? 0);
      if (!uncommitted || each.tries >= MAX_TRIES) continue;
      this.merge(
        { ...each, tries: each.tries + 1, dueAt: Date.now() + TICK_MS * (2 ** each.tries - 1) },
        { isRetry: true },
      );
    }
  }
}
