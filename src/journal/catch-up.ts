import pMap from 'p-map';
import { flowNamed, flowOfType, FLOWS } from '../temporal/flows';
import { describeRun } from '../temporal/history';
import { inChunks } from './tables';
import { isAnyOf, quote } from '../temporal/list-index/query';
import type { IndexedRun, Visibility } from '../temporal/list-index/visibility';
import { timestamp } from '../domain/shared/time';
import { FIRST_CHECK_SWEEPS } from './entries';
import { idOf, TARGETS_AT_ONCE, type Position, type Projector, type Target } from './projector';
import type { Storage } from './storage';

/** How late Temporal's index may show a run, and the run still be found by the next sweep, or the next full one. */
const OVERLAP_MS = { usual: 5000, full: 30_000 };
/** Each run is looked at once more this long after it closed, in case the index was later still. */
const LAST_LOOK_MS = 5 * 60_000;
/** One sweep in this many is a full one, which looks at every open workflow and further back in time. */
const FULL_EVERY = 12;
/** Up to this many open workflows, every sweep looks at them all. */
const FEW_OPEN = 500;
/** If a process dies in mid-sweep, another takes over after this many intervals. */
const LEASE_SWEEPS = 3;
const CHECKS_PER_SWEEP = 25;

function disagrees(run: IndexedRun, stored: Position | undefined): boolean {
  if (stored?.run_id !== run.runId) return true;
  if (stored.erased) return false;
  const closed = stored.check_at === null;
  return run.closed ? !closed : !closed && run.status !== stored.status;
}

/** Finds what no notice announced: the past, an operator's Terminate, and whatever a crash or an outage lost. */
export class CatchUp {
  private openRuns = 0;
  private hasRow = false;

  constructor(
    private readonly storage: Storage,
    private readonly projector: Projector,
    private readonly visibility: Visibility,
  ) {}

  /** True if a sweep has been due for `graceMs`, and this process is the one to make it. */
  async takeLease(graceMs: number): Promise<boolean> {
    const { queue } = this.storage;
    await this.storage.readClock();
    return this.storage.query(async (db) => {
      if (!this.hasRow) {
        const first = { queue, swept_at: 0, fully_swept_at: 0, due_at: this.storage.now() };
        await db
          .insertInto('parley_journal_sweeps')
          .values(first)
          .onConflict((conflict) => conflict.doNothing())
          .execute();
        this.hasRow = true;
      }
      const taken = await db
        .updateTable('parley_journal_sweeps')
        .set({ due_at: this.storage.inSweeps(LEASE_SWEEPS) })
        .where('queue', '=', queue)
        .where(this.storage.isDue('due_at', graceMs))
        .returning('queue')
        .executeTakeFirst();
      return taken !== undefined;
    });
  }

  async sweep(): Promise<void> {
    await this.sweepIndex();
    await this.checkOpenRows();
    await this.retryUnread();
  }

  /** Projects each run that Temporal's index shows as new or changed since the last sweep. */
  async sweepIndex(): Promise<void> {
    const { storage } = this;
    const state = await this.state();
    const startedAt = storage.now();
    // A time yet to come was read from a wrong clock, and says nothing of what has been taken in.
    const isSound = state && Math.max(state.swept_at, state.fully_swept_at) < startedAt + OVERLAP_MS.usual;
    const { swept_at, fully_swept_at } = isSound ? state : { swept_at: 0, fully_swept_at: 0 };
    const full = startedAt - fully_swept_at > FULL_EVERY * storage.sweepMs;
    const timeAt = (ms: number): string => quote(timestamp(Math.max(ms, 0)));
    const since = timeAt(full ? fully_swept_at - OVERLAP_MS.full : swept_at - OVERLAP_MS.usual);
    const lastLook = `(CloseTime >= ${timeAt(fully_swept_at - LAST_LOOK_MS)} AND CloseTime < ${timeAt(startedAt - LAST_LOOK_MS)})`;
    const allOpen = full || this.openRuns < FEW_OPEN;
    const wanted = [
      `CloseTime >= ${since}`,
      allOpen ? "ExecutionStatus = 'Running'" : `StartTime >= ${since}`,
      ...(full ? [lastLook] : []),
    ];
    const query = [
      `TaskQueue = ${quote(storage.context.taskQueue)}`,
      isAnyOf(
        'WorkflowType',
        FLOWS.map(({ workflowType }) => workflowType),
      ),
      `ExecutionStatus != 'ContinuedAsNew'`,
      `(${wanted.join(' OR ')})`,
    ].join(' AND ');

    let openRuns = 0;
    for await (const page of this.visibility.runs(query)) {
      openRuns += page.filter(({ closed }) => !closed).length;
      for (const runs of inChunks(page, TARGETS_AT_ONCE)) {
        storage.closing.signal.throwIfAborted();
        if (await this.compare(runs)) await this.save({ due_at: this.storage.inSweeps(LEASE_SWEEPS) });
      }
    }
    if (allOpen) this.openRuns = openRuns;
    await this.save({
      swept_at: startedAt,
      ...(full && { fully_swept_at: startedAt }),
      due_at: this.storage.inSweeps(0.9),
    });
  }

  /** Undefined until some process has tried to sweep. */
  state(): Promise<{ swept_at: number; fully_swept_at: number } | undefined> {
    return this.storage.query((db) =>
      db
        .selectFrom('parley_journal_sweeps')
        .select(['swept_at', 'fully_swept_at'])
        .where('queue', '=', this.storage.queue)
        .executeTakeFirst(),
    );
  }

  /** Projects the runs on which the index and the journal disagree. False if there were none. */
  private async compare(runs: IndexedRun[]): Promise<boolean> {
    const found = runs.flatMap((run) => {
      const flow = flowOfType(run.workflowType);
      return flow ? { run, target: { flow, workflowId: run.workflowId, runId: run.runId } } : [];
    });
    const positions = await this.projector.positionsOf(found.map(({ target }) => target));
    const stale = found.filter(({ run, target }) => disagrees(run, positions.get(idOf(target))));
    if (stale.length === 0) return false;
    const unread = await this.storage.query((db) =>
      db
        .selectFrom('parley_journal_unread')
        .select('run_id')
        .where('queue', '=', this.storage.queue)
        .where(
          'workflow_id',
          'in',
          stale.map(({ run }) => run.workflowId),
        )
        .execute(),
    );
    const targets = stale
      .map(({ target }) => target)
      .filter(({ runId }) => !unread.some(({ run_id }) => run_id === runId));
    await this.projector.project(targets, positions);
    return true;
  }

  /** Finds a missed vote, reminder or message by the length of the history, since the index shows only statuses. */
  private async checkOpenRows(): Promise<void> {
    const { storage } = this;
    const rows = await storage.query((db) =>
      db
        .selectFrom('parley_journal_resources')
        .select(['id', 'flow', 'workflow_id', 'first_run_id', 'run_id', 'history_length'])
        .where('queue', '=', storage.queue)
        .where('check_at', 'is not', null)
        .where(storage.isDue('check_at'))
        .orderBy('check_at')
        .limit(CHECKS_PER_SWEEP)
        .execute(),
    );
    if (rows.length === 0) return;
    const changed = await pMap(
      rows,
      async (row): Promise<Target[]> => {
        const address = { workflowId: row.workflow_id, runId: row.run_id };
        const run = await describeRun(storage.context.temporal, address);
        const target = { ...address, flow: flowNamed(row.flow), firstRunId: row.first_run_id };
        return run?.historyLength === row.history_length ? [] : [target];
      },
      { concurrency: 2 },
    );
    await storage.query((db) =>
      db
        .updateTable('parley_journal_resources')
        .set({ check_at: this.storage.inSweeps(FULL_EVERY - FIRST_CHECK_SWEEPS) })
        .where(
          'id',
          'in',
          rows.map(({ id }) => id),
        )
        .where('check_at', 'is not', null)
        .execute(),
    );
    await this.projector.project(changed.flat());
  }

  private async retryUnread(): Promise<void> {
    const { storage } = this;
    const isDue = storage.isDue('due_at');
    const rows = await storage.query((db) =>
      db
        .selectFrom('parley_journal_unread')
        .selectAll()
        .where('queue', '=', storage.queue)
        .where(isDue)
        .orderBy('due_at')
        .limit(CHECKS_PER_SWEEP)
        .execute(),
    );
    if (rows.length === 0) return;
    await this.projector.project(
      rows.map((row) => ({ flow: flowNamed(row.flow), workflowId: row.workflow_id, runId: row.run_id })),
    );
    // A run that failed again has been given a later `due_at`, so it stays.
    await storage.query((db) =>
      db
        .deleteFrom('parley_journal_unread')
        .where('queue', '=', storage.queue)
        .where(
          'run_id',
          'in',
          rows.map(({ run_id }) => run_id),
        )
        .where(isDue)
        .execute(),
    );
  }

  private async save(values: { swept_at?: number; fully_swept_at?: number; due_at: number }): Promise<void> {
    await this.storage.query((db) =>
      db.updateTable('parley_journal_sweeps').set(values).where('queue', '=', this.storage.queue).execute(),
    );
  }
}
