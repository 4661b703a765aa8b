import { flowNamed } from '../../client/shared/flows';
import { describeRun } from '../../client/shared/history';
import { inChunks, mapInParallel } from '../../client/shared/parallel';
import { IF_MISSING, rpc } from '../../client/shared/rpc';
import type { CreateErasure, Kept } from '../../domain/journal/erasure';
import type { AuthoredThread } from '../../store/authors';
import type { Relation } from '../../store/journal-tables';
import { inSessions } from '../access';
import type { CatchUp } from '../catch-up';
import { TARGETS_AT_ONCE, type Projector } from '../projector';
import type { Storage } from '../storage';
import { findAskingThreads, findChatRooms, findPausedThreads, findSavingThreads } from './rooms';
import {
  addKept,
  blankRows,
  isCancelUnderWay,
  queueRuns,
  roomsAmong,
  rowsOf,
  rowsWithIds,
  type ErasableRow,
} from './rows';
import type { RunFinder } from './runs';
import { findAskingRuns } from './subagents';

export interface ErasureServices {
  storage: Storage;
  projector: Projector;
  catchUp: CatchUp;
  finder: RunFinder;
}

const CALLS_AT_ONCE = 4;
const RUNS_PER_STEP = 200;
/** A request to cancel or delete is made again only after this long, so that waiting for it costs Temporal little. */
const REQUEST_AGAIN_MS = 10 * 60_000;
const KEPT_BY_STATUS: Record<string, Kept['reason'] | undefined> = {
  executing: 'executing',
  reconciling: 'in_doubt',
  unknown_outcome: 'in_doubt',
};

function whyKept({ flow, status }: ErasableRow): Kept['reason'] | undefined {
  return flow === 'action' ? KEPT_BY_STATUS[status] : undefined;
}

function idsOf(rows: ErasableRow[]): string[] {
  return rows.map(({ id }) => id);
}

/**
 * One erasure, done a step at a time. Each resource goes through three stages:
 *
 * 1. If its workflow is open, the workflow is asked to end, so that waiters and receivers hear of it.
 * 2. Once it has closed, its row is blanked, and the Temporal runs that hold its data are queued for deletion.
 * 3. Each of those runs is deleted, and stays in the queue until it is seen to have gone.
 *
 * Rooms, and runs that belong to no resource, come after the resources. Every step is safe to repeat, so any process
 * can take over at any point.
 */
export class ErasureJob {
  private hasSwept = false;
  private hasErasedTheRest = false;
  private readonly requestedAt = new Map<string, number>();

  constructor(
    private readonly services: ErasureServices,
    private readonly id: string,
    private readonly target: CreateErasure,
  ) {}

  /** True once there is nothing left to do. */
  async step(): Promise<boolean> {
    if (!this.hasSwept) await this.services.catchUp.sweepIndex();
    this.hasSwept = true;
    if (this.target.subject === undefined) {
      // Cancelling a room's question would otherwise resume its agent, with all that it had saved.
      const threads = await findSavingThreads(this.services.storage, await this.sessionIds());
      if (!(await this.endPausedTurns(threads))) return false;
    }

    const before = await this.coveredRows();
    const batch = before.filter((row) => !whyKept(row)).slice(0, TARGETS_AT_ONCE);
    // With nothing left to erase, the kept actions are read once more: one may have got its outcome meanwhile.
    await this.project(batch.length > 0 ? batch : before);
    const rows = await this.coveredRows();
    const erasable = rows.filter((row) => !whyKept(row));
    // Only a row that has just been compared with its history may be acted on.
    const current = erasable.filter(({ id }) => batch.some((row) => row.id === id));
    const open = current.filter(({ check_at }) => check_at !== null);
    await mapInParallel(open, CALLS_AT_ONCE, (row) => this.end(row));
    await this.blank(current.filter(({ check_at }) => check_at === null));

    if (erasable.length === 0) this.hasErasedTheRest ||= await this.eraseTheRest();
    const areRunsLeft = await this.deleteRuns();
    if (erasable.length > 0 || !this.hasErasedTheRest || areRunsLeft) return false;
    await this.keepWhatRemains(rows);
    return true;
  }

  /** The rows to work on. A sub-agent run is found through its questions, so it must be erased before they are. */
  private async coveredRows(): Promise<ErasableRow[]> {
    const { storage } = this.services;
    const { subject } = this.target;
    if (subject === undefined) {
      const sessionIds = await this.sessionIds();
      return storage.query((db) => rowsWithIds(db, storage.queue, inSessions(db, sessionIds)));
    }
    const own = await storage.query((db) => rowsOf(db, storage.queue, subject, 'customer', 'responder'));
    const { withCustomer, withoutCustomer } = await findAskingRuns(storage, own);
    const ofOthers = withCustomer.filter((run) => !own.some(({ id }) => id === run.id));
    await this.keep(idsOf(ofOthers), 'mentioned');
    return withoutCustomer.length > 0 ? withoutCustomer : own;
  }

  /** The session to erase. If it is a chat's, also its rooms, whose ids are the sessions of what their members ask. */
  private async sessionIds(): Promise<string[]> {
    const { session_id: sessionId = '' } = this.target;
    return [sessionId, ...(await findChatRooms(this.services.storage, sessionId))];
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

  /** An action gets a command, which it can refuse, since a confirmation may have got there first. */
  private async end({ id, flow, status, workflow_id, run_id }: ErasableRow): Promise<void> {
    const { temporal } = this.services.storage.context;
    const handle = temporal.workflow.getHandle(workflow_id, run_id);
    const command = status === 'retryable_failed' ? 'cancel' : 'cancel_unconfirmed';
    const request = (): Promise<unknown> => (flow === 'action' ? handle.signal(command, {}) : handle.cancel());
    await this.requestOnce(`${id} ${run_id} ${status}`, request);
  }

  private async blank(closed: ErasableRow[]): Promise<void> {
    if (closed.length === 0) return;
    const { storage, finder } = this.services;
    const { subject } = this.target;
    const sessionIds = [...new Set(closed.flatMap(({ session_id }) => session_id ?? []))];
    const cancels = subject === undefined ? [] : await finder.cancelsBy(subject, sessionIds);
    const cancelIds = cancels.map(({ workflowId }) => workflowId);
    if (await storage.query((db) => isCancelUnderWay(db, sessionIds, cancelIds))) return;
    await storage.query((db) => queueRuns(db, this.id, cancels));
    await this.keepRoomsAmong(sessionIds);
    if (subject !== undefined && !(await this.endPausedTurns(await findAskingThreads(storage, closed)))) return;

    const runsById = await finder.ofResources(closed);
    const found = closed.flatMap((row) => {
      const runs = runsById.get(row.id);
      return runs ? { row, runs } : [];
    });
    await storage.transaction((transaction) => blankRows(transaction, storage.queue, this.id, found));
  }

  /** Erases what is no resource of the journal's. False if it has to wait, and must be called again. */
  private async eraseTheRest(): Promise<boolean> {
    const { storage, finder } = this.services;
    const { subject, session_id: sessionId = '' } = this.target;
    if (subject !== undefined) return this.eraseMessages(subject);
    await this.keepRoomsAmong(await this.sessionIds());
    const runs = await finder.ofSession(sessionId);
    await storage.query((db) => queueRuns(db, this.id, runs));
    return true;
  }

  /** Blanks the subject's messages. False until the turns that have saved them have ended. */
  private async eraseMessages(subject: string): Promise<boolean> {
    const { storage } = this.services;
    const { database, queue } = storage;
    const authored = await database.use((store) => store.threadsOf({ subject, queue }));
    const roomIds = authored.map(({ roomId }) => roomId);
    await this.keep(roomIds, 'room');
    if (!(await this.endPausedTurns(authored))) return false;
    await database.use((store) => store.eraseAuthor({ subject, queue }));
    return true;
  }

  /** Stops the turns that have paused in these threads, and deletes what they saved. False until they have ended. */
  private async endPausedTurns(threads: AuthoredThread[]): Promise<boolean> {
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
    const gone = await mapInParallel(queued, CALLS_AT_ONCE, async ({ workflow_id: workflowId, run_id: runId }) => {
      const request = { namespace: temporal.options.namespace, workflowExecution: { workflowId, runId } };
      await this.requestOnce(runId, () => temporal.workflowService.deleteWorkflowExecution(request));
      return (await describeRun(temporal, { workflowId, runId })) ? [] : [runId];
    });
    const runIds = gone.flat();
    if (runIds.length > 0) {
      await storage.query((db) =>
        db.deleteFrom('parley_erasure_runs').where('erasure_id', '=', this.id).where('run_id', 'in', runIds).execute(),
      );
    }
    return runIds.length < queued.length || queued.length === RUNS_PER_STEP;
  }

  private async keep(ids: string[], reason: Kept['reason']): Promise<void> {
    const kept = ids.map((id) => ({ id, reason }));
    if (kept.length > 0) await this.services.storage.query((db) => addKept(db, this.id, kept));
  }

  private async keepRoomsAmong(sessionIds: string[]): Promise<void> {
    await this.keep(await this.services.storage.query((db) => roomsAmong(db, sessionIds)), 'room');
  }

  private keepWhatRemains(undecided: ErasableRow[]): Promise<void> {
    const { storage } = this.services;
    return storage.query(async (db) => {
      const related = async (reason: Kept['reason'], ...relations: Relation[]): Promise<Kept[]> => {
        const { subject } = this.target;
        const rows = subject === undefined ? [] : await rowsOf(db, storage.queue, subject, ...relations);
        return rows.map(({ id }) => ({ id, reason }));
      };
      return addKept(db, this.id, [
        ...undecided.map((row): Kept => ({ id: row.id, reason: whyKept(row) ?? 'in_doubt' })),
        ...(await related('approval', 'voter')),
        ...(await related('mentioned', 'mentioned', 'reader')),
      ]);
    });
  }

  private async requestOnce(key: string, request: () => Promise<unknown>): Promise<void> {
    if (Date.now() < (this.requestedAt.get(key) ?? 0) + REQUEST_AGAIN_MS) return;
    await rpc(this.services.storage.context.temporal, request, IF_MISSING);
    this.requestedAt.set(key, Date.now());
  }
}
