import type { WorkflowHandle } from '@temporalio/client';
import pMap from 'p-map';
import { eraseBudgets } from '../../store/ledger';
import { flowNamed } from '../../temporal/flows';
import { budgetOwner } from '../../temporal/hash';
import { describeRun } from '../../temporal/history';
import { inChunks } from '../tables';
import { IF_MISSING, rpc } from '../../temporal/rpc';
import type { Kept } from '../../domain/journal/erasure';
import { eraseAll, eraseAuthor, threadsOf, type AuthoredThread } from '../../store/authors';
import { eraseGrants } from '../../store/grants';
import type { CatchUp } from '../catch-up';
import { TARGETS_AT_ONCE, type Projector } from '../projector';
import type { Storage } from '../storage';
import { holdersThatAre, WORKFLOWS, type ResourceHolder, type Whose } from './holders';
import { markErasedKeys } from './keys';
import { findAskingThreads, findPausedThreads, findSavingThreads } from './rooms';
import {
  blankRows,
  erasedAmong,
  queueRuns,
  roomsAmong,
  settleKept,
  tellOfBlankMessages,
  type ErasableRow,
} from './rows';
import type { Part, Run, RunFinder } from './runs';
import { Scope, type Target } from './scope';

export interface ErasureServices {
  storage: Storage;
  projector: Projector;
  catchUp: CatchUp;
  finder: RunFinder;
}

const CALLS_AT_ONCE = 4;
/** How long the cards that were sent are given to be blanked. A platform that is away must not hold up an erasure. */
const WITHDRAW_MS = 10_000;
const RUNS_PER_STEP = 200;
/** A request to cancel or delete is made again only after this long, so that waiting for it costs Temporal little. */
const REQUEST_AGAIN_MS = 10 * 60_000;
/** Twice what a stock server can take to learn that a run has closed. */
const INSIST_MS = 60_000;
const UNDECIDED = ['pending', 'preparing', 'awaiting_confirmation', 'approved'];

function holderOf({ flow }: ErasableRow): ResourceHolder {
  return WORKFLOWS[flowNamed(flow).workflowType] as ResourceHolder;
}

function whyKept(row: ErasableRow): Kept['reason'] | undefined {
  return holderOf(row).keptWhile?.[row.status];
}

/**
 * One erasure, done a step at a time. `Scope` says what it covers, and `holders.ts` how each kind of thing is erased.
 *
 * 1. Whatever writes to people about a covered resource blanks its cards and is stopped, as are turns that read the
 *    messages or are suspended.
 * 2. An open resource is asked to end. Once it has closed, its row is blanked, and its runs are queued for deletion.
 * 3. Then the runs that have no row are found and queued.
 * 4. Each queued run is deleted, and stays in the queue until it is seen to have gone.
 *
 * It is done when one more look finds nothing. Every step is safe to repeat, so any process can take over at any point.
 */
export class ErasureJob {
  private readonly scope: Scope;
  private hasSurveyed = false;
  private hasErasedMessages = false;
  private hasLookedForParts = false;
  /** By resource. One that was open may since have had its cards started. */
  private readonly silenced = new Map<string, 'open' | 'closed'>();
  private readonly queued = new Set<string>();
  private readonly whose = new Map<string, Whose | undefined>();
  private readonly requestedAt = new Map<string, number>();
  private movedAt = Date.now();

  constructor(
    private readonly services: ErasureServices,
    private readonly id: string,
    private readonly target: Target,
  ) {
    this.scope = new Scope(services.storage, services.finder, id, target);
  }

  /** How long it is since the erasure last got any further. */
  get waitedMs(): number {
    return Date.now() - this.movedAt;
  }

  /** True once there is nothing left to do. */
  async step(): Promise<boolean> {
    const { scope } = this;
    const { catchUp, storage } = this.services;
    // An action that is kept may make one at any time.
    await storage.query((db) => eraseGrants(db, storage.queue, this.target));
    if (!this.hasSurveyed) {
      await catchUp.sweepIndex();
      await scope.survey();
      this.hasSurveyed = true;
    }
    const covered = await scope.rows();
    const batch = covered.filter((row) => !whyKept(row)).slice(0, TARGETS_AT_ONCE);
    await this.silence(covered, batch);
    // Cancelling a room's question would otherwise resume its agent, with all that it had saved.
    this.hasErasedMessages ||= await this.eraseMessages();
    if (!this.hasErasedMessages) return false;

    const areRowsLeft = await this.eraseRows(covered, batch);
    if (!areRowsLeft) this.hasLookedForParts ||= await this.queueParts().then(() => true);
    if ((await this.deleteRuns()) || areRowsLeft) return false;

    // Temporal's index may have been late to show something.
    await catchUp.sweepIndex();
    const rows = await scope.rows();
    if (rows.some((row) => !whyKept(row)) || (await this.queueParts())) return false;
    await scope.keep(await storage.query((db) => roomsAmong(db, scope.reach.touched)), 'room');
    for (const row of rows) await scope.keep([row.id], whyKept(row) ?? 'in_doubt');
    await scope.keepTheRest();
    const owners = scope.reach.whole.map((id) => budgetOwner('session', id));
    if (scope.subject !== undefined) owners.push(budgetOwner('customer', scope.subject));
    for (const owner of owners) await storage.query((db) => eraseBudgets(db, owner));
    await storage.query((db) => settleKept(db, storage.queue, this.id));
    return true;
  }

  /** An open resource that is waiting for its turn is silenced once, and again when it is in the `batch`. */
  private async silence(rows: ErasableRow[], batch: ErasableRow[]): Promise<void> {
    const { context, closing } = this.services.storage;
    const { temporal, taskQueue } = context;
    const unsilenced = rows.filter((row) => {
      const was = this.silenced.get(row.id);
      return was === 'open' ? row.check_at === null || whyKept(row) || batch.includes(row) : was === undefined;
    });
    const handles = unsilenced
      .flatMap(({ id }) => holdersThatAre('part').flatMap(([, holder]) => holder.speaksFor?.(taskQueue, id) ?? []))
      .map((workflowId) => temporal.workflow.getHandle(workflowId));
    const options = { concurrency: CALLS_AT_ONCE };
    const withdraw = (handle: WorkflowHandle): Promise<WorkflowHandle | undefined> =>
      rpc(temporal, () => handle.signal('withdraw', {}).then(() => handle), IF_MISSING);
    const open = (await pMap(handles, withdraw, options)).filter((handle) => handle !== undefined);
    const giveUpAt = Date.now() + WITHDRAW_MS;
    await pMap(
      open,
      async (handle) => {
        const closed = (): Promise<unknown> => temporal.withDeadline(giveUpAt, () => handle.result());
        await temporal.withAbortSignal(closing.signal, closed).catch(() => undefined);
        await rpc(temporal, () => handle.terminate('Erased'), IF_MISSING);
      },
      options,
    );
    await pMap(
      unsilenced.filter((row) => row.check_at !== null && holderOf(row).wakesTurns),
      ({ id, workflow_id, run_id }) =>
        this.requestOnce(`${id} turns`, () =>
          temporal.workflow.getHandle(workflow_id, run_id).signal('forget_turns', {}),
        ),
      options,
    );
    for (const { id, check_at } of unsilenced) this.silenced.set(id, check_at === null ? 'closed' : 'open');
  }

  /** Takes the `batch` one stage further. True if any row is left that may be erased. */
  private async eraseRows(before: ErasableRow[], batch: ErasableRow[]): Promise<boolean> {
    // With nothing left to erase, the kept actions are read once more: one may have got its outcome meanwhile.
    await this.project(batch.length > 0 ? batch : before);
    const erasable = (await this.scope.rows()).filter((row) => !whyKept(row));
    // Only a row that has just been compared with its history may be acted on.
    const current = erasable.filter(({ id }) => batch.some((row) => row.id === id));
    const open = current.filter(({ check_at }) => check_at !== null);
    await pMap(
      open,
      (row) => {
        const handle = this.services.storage.context.temporal.workflow.getHandle(row.workflow_id, row.run_id);
        return this.requestOnce(`${row.id} ${row.run_id} ${row.status}`, () => holderOf(row).end(handle, row.status));
      },
      { concurrency: CALLS_AT_ONCE },
    );
    await this.blank(current.filter(({ check_at }) => check_at === null));
    return erasable.length > 0;
  }

  private async project(rows: ErasableRow[]): Promise<void> {
    for (const chunk of inChunks(rows, TARGETS_AT_ONCE)) {
      await this.services.projector.project(
        chunk.map((row) => ({
          flow: flowNamed(row.flow),
          workflowId: row.workflow_id,
          runId: row.run_id,
          firstRunId: row.first_run_id,
        })),
      );
    }
  }

  private async blank(closed: ErasableRow[]): Promise<void> {
    if (closed.length === 0) return;
    const { storage, finder } = this.services;
    if (!(await this.endTurns(await findAskingThreads(storage, closed)))) return;
    const runsById = await finder.ofResources(closed);
    const found = closed.flatMap((row) => {
      const runs = runsById.get(row.id);
      return runs ? { row, runs } : [];
    });
    await this.takeLeaveOf(found.flatMap(({ runs }) => runs));
    await storage.transaction((transaction) => blankRows(transaction, storage.queue, this.id, found));
  }

  /** Queues the runs that have no row of their own. True if it found any that were not queued before. */
  private async queueParts(): Promise<boolean> {
    const { storage, finder } = this.services;
    const { subject, reach } = this.scope;
    const parts = await finder.parts(reach.touched, subject !== undefined, this.whose);
    const fresh = parts.filter(({ runId }) => !this.queued.has(runId));
    await this.scope.keep(
      fresh.flatMap(({ whose, workflowId }) => (whose ? [] : workflowId)),
      'unreadable',
    );
    const named = fresh.flatMap(({ whose }) => whose?.resourceId ?? whose?.ownerId ?? []);
    const erased = await storage.query((db) => erasedAmong(db, storage.queue, named));
    const fates = await pMap(fresh, (part) => this.fateOf(part, erased), { concurrency: CALLS_AT_ONCE });
    await this.queue(fresh.filter((_part, index) => fates[index] === 'goes'));
    const mayTell = ({ whose }: Part, index: number): boolean =>
      fates[index] === 'stays' && whose?.hasText === true && reach.touched.includes(whose.sessionId ?? '');
    await this.scope.keep(
      fresh.filter(mayTell).map(({ workflowId }) => workflowId),
      'unattributed',
    );
    return fates.some((fate) => fate !== 'stays');
  }

  private async fateOf(part: Part, erased: Set<string>): Promise<'goes' | 'waits' | 'stays'> {
    const { scope } = this;
    const { temporal } = this.services.storage.context;
    const { resourceId, ownerId, sessionId = '', subjects = [] } = part.whose ?? {};
    if (erased.has(resourceId ?? ownerId ?? '')) return 'goes';
    const isNamed = scope.reach.whole.includes(sessionId) || subjects.some((each) => each === scope.subject);
    if (!part.holder.actsOnSession) {
      return isNamed && !(ownerId && (await describeRun(temporal, { workflowId: ownerId }))) ? 'goes' : 'stays';
    }
    if (!isNamed && !scope.reach.touched.includes(sessionId)) return 'stays';
    const left = await scope.rowsIn([sessionId]);
    if (!isNamed) return left.length === 0 ? 'goes' : 'stays';
    const run = part.closed ? undefined : await describeRun(temporal, part);
    const awaitsCancel = ({ status, created_at }: ErasableRow): boolean =>
      UNDECIDED.includes(status) && created_at <= (run?.startedAt ?? 0);
    return left.some(awaitsCancel) ? 'waits' : 'goes';
  }

  private async takeLeaveOf(runs: (Run | Part)[]): Promise<void> {
    const parts = runs.filter((run) => 'holder' in run);
    await pMap(parts, async (part) => part.holder.beforeDeleting?.(this.services.storage, part), {
      concurrency: CALLS_AT_ONCE,
    });
  }

  private async queue(runs: Run[]): Promise<void> {
    await this.takeLeaveOf(runs);
    await this.services.storage.query((db) => queueRuns(db, this.id, runs));
    for (const { runId } of runs) this.queued.add(runId);
  }

  /** Blanks the messages in rooms. False until the turns that have read them have ended. */
  private async eraseMessages(): Promise<boolean> {
    const { storage } = this.services;
    const { codec, queue } = storage;
    const { subject, reach } = this.scope;
    const author = subject === undefined ? undefined : { subject, queue };
    const whole = await storage.query((db) => roomsAmong(db, reach.whole));
    const authored = author ? await storage.query((db) => threadsOf(db, author)) : [];
    if (!(await this.endTurns([...authored, ...(await findSavingThreads(storage, whole, true))]))) return false;
    await this.keepRooms([...new Set([...whole, ...authored.map(({ roomId }) => roomId)])]);
    for (const roomId of whole) await storage.query((db) => eraseAll(db, codec, roomId));
    if (author) await storage.query((db) => eraseAuthor(db, codec, author));
    await storage.transaction((db) => tellOfBlankMessages(db, queue, this.id));
    return true;
  }

  /** A room's own history stays. The workflows that have delivered its events do not. */
  private async keepRooms(roomIds: string[]): Promise<void> {
    const { storage, finder } = this.services;
    await this.scope.keep(roomIds, 'room');
    const rooms = await pMap(roomIds, (id) => storage.database.use((store) => store.room(id)), {
      concurrency: CALLS_AT_ONCE,
    });
    await this.queue(await finder.closedChildren(rooms.flatMap((room) => room?.firstRunId ?? [])));
  }

  /** Stops the turns that hold something of these threads, and deletes what they saved. False until they have ended. */
  private async endTurns(threads: AuthoredThread[]): Promise<boolean> {
    const { storage } = this.services;
    const { database, context } = storage;
    const paused = await findPausedThreads(storage, threads);
    const running = paused.filter(({ mustStop }) => mustStop);
    for (const { workflowId, threadId, taskIds } of running) {
      const room = context.temporal.workflow.getHandle(workflowId);
      await this.requestOnce(taskIds.join(), () => room.signal('stop', { thread_id: threadId }));
    }
    if (running.length > 0) return false;
    for (const { roomId, taskIds } of paused) await database.use((store) => store.forgetAgentStates(roomId, taskIds));
    return true;
  }

  /** Temporal deletes in the background, so a run stays queued until it is seen to have gone. True if some are left. */
  private async deleteRuns(): Promise<boolean> {
    const { storage } = this.services;
    const { temporal } = storage.context;
    const queued = await storage.query((db) =>
      db
        .selectFrom('parley_erasure_runs')
        .selectAll()
        .where('erasure_id', '=', this.id)
        .orderBy('workflow_id')
        .limit(RUNS_PER_STEP)
        .execute(),
    );
    // The queue is all that leads to these runs, so it must be on disk before any of them is deleted.
    await storage.database.flush();
    await markErasedKeys(storage);
    const runs = queued.map(({ workflow_id, run_id }) => ({ workflowId: workflow_id, runId: run_id }));
    const last = runs.at(-1);
    if (!last) return false;
    const options = { concurrency: CALLS_AT_ONCE };
    const remove = (workflowExecution: Run): Promise<unknown> =>
      temporal.workflowService.deleteWorkflowExecution({ namespace: temporal.options.namespace, workflowExecution });
    await pMap(runs, (run) => this.requestOnce(run.runId, () => remove(run)), options);
    // Temporal puts off deleting a run that has only just closed, for seconds at a time, but tries each new request at
    // once. So one run is asked for until it has gone, and then the others.
    if (await describeRun(temporal, last)) {
      if (this.waitedMs < INSIST_MS) await rpc(temporal, () => remove(last), IF_MISSING);
      return true;
    }
    const gone = await pMap(
      runs.slice(0, -1),
      async (run) => {
        if (!(await describeRun(temporal, run))) return [run.runId];
        await rpc(temporal, () => remove(run), IF_MISSING);
        return [];
      },
      options,
    );
    const runIds = [...gone.flat(), last.runId];
    await storage.query((db) =>
      db.deleteFrom('parley_erasure_runs').where('erasure_id', '=', this.id).where('run_id', 'in', runIds).execute(),
    );
    this.movedAt = Date.now();
    return runIds.length < queued.length || queued.length === RUNS_PER_STEP;
  }

  private async requestOnce(key: string, request: () => Promise<unknown>): Promise<void> {
    if (Date.now() < (this.requestedAt.get(key) ?? 0) + REQUEST_AGAIN_MS) return;
    await rpc(this.services.storage.context.temporal, request, IF_MISSING);
    this.requestedAt.set(key, (this.movedAt = Date.now()));
  }
}
