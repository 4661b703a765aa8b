import { flowNamed } from '../../client/shared/flows';
import { describeRun } from '../../client/shared/history';
import { inChunks, mapInParallel } from '../../client/shared/parallel';
import { IF_MISSING, rpc } from '../../client/shared/rpc';
import type { CreateErasure, Kept } from '../../domain/journal/erasure';
import type { CatchUp } from '../catch-up';
import { TARGETS_AT_ONCE, type Projector } from '../projector';
import type { Storage } from '../storage';
import { blankRows, noteRuns, rowsOf, type Held } from './rows';
import type { RunFinder } from './runs';

export interface Parts {
  storage: Storage;
  projector: Projector;
  catchUp: CatchUp;
  finder: RunFinder;
}

const CALLS_AT_ONCE = 4;
const RUNS_PER_STEP = 200;
/** A request to cancel or delete is made again only after this long, so that waiting for it costs Temporal little. */
const ASK_AGAIN_MS = 10 * 60_000;
const KEPT_BY_STATUS: Record<string, Kept['reason'] | undefined> = {
  executing: 'executing',
  reconciling: 'in_doubt',
  unknown_outcome: 'in_doubt',
};

function whyKept({ flow, status }: Held): Kept['reason'] | undefined {
  return flow === 'action' ? KEPT_BY_STATUS[status] : undefined;
}

/**
 * One erasure, done a step at a time. A resource is first brought to an end by its own workflow. Then its row is
 * blanked, and then its runs are deleted. Every step is safe to repeat, so any process can take over at any point.
 */
export class ErasureJob {
  private hasSwept = false;
  private hasLookedAround = false;
  private readonly askedAt = new Map<string, number>();

  constructor(
    private readonly parts: Parts,
    private readonly id: string,
    private readonly target: CreateErasure,
  ) {}

  /** Gives what was kept once there is nothing left to do, and until then undefined. */
  async step(): Promise<Kept[] | undefined> {
    if (!this.hasSwept) await this.parts.catchUp.sweepIndex();
    this.hasSwept = true;

    const all = await this.rows();
    const next = all.filter((row) => !whyKept(row)).slice(0, TARGETS_AT_ONCE);
    const checked = next.length > 0 ? next : all;
    await this.project(checked);
    const rows = await this.rows();
    const doomed = rows.filter((row) => !whyKept(row));
    // Only a row that has just been compared with its history may be acted on.
    const current = doomed.filter(({ id }) => next.some((row) => row.id === id));
    await mapInParallel(
      current.filter(({ check_at }) => check_at !== null),
      CALLS_AT_ONCE,
      (row) => this.end(row),
    );
    await this.blank(current.filter(({ check_at }) => check_at === null));
    if (doomed.length === 0 && !this.hasLookedAround) await this.eraseTheRest();
    const runsLeft = await this.deleteRuns();
    return doomed.length > 0 || runsLeft ? undefined : this.kept(rows);
  }

  private rows(): Promise<Held[]> {
    const { storage } = this.parts;
    return storage.query((db) => rowsOf(db, storage.queue, this.target, 'customer', 'responder'));
  }

  private async project(rows: Held[]): Promise<void> {
    for (const chunk of inChunks(rows, TARGETS_AT_ONCE)) {
      await this.parts.projector.project(
        chunk.map((row) => ({
          flow: flowNamed(row.flow),
          workflowId: row.workflow_id,
          runId: row.run_id,
          firstRunId: row.first_run_id,
        })),
      );
    }
  }

  /** An action is sent a command that it can refuse, since a confirmation may have got there first. */
  private async end({ id, flow, status, workflow_id, run_id }: Held): Promise<void> {
    const { temporal } = this.parts.storage.context;
    const handle = temporal.workflow.getHandle(workflow_id, run_id);
    const command = status === 'retryable_failed' ? 'cancel' : 'cancel_unconfirmed';
    const request = (): Promise<unknown> => (flow === 'action' ? handle.signal(command, {}) : handle.cancel());
    await this.ask(`${id} ${run_id} ${status}`, request);
  }

  private async blank(closed: Held[]): Promise<void> {
    if (closed.length === 0) return;
    const { storage, finder } = this.parts;
    const found = await finder.ofResources(closed);
    const held = closed.flatMap((row) => {
      const runs = found.get(row.id);
      return runs ? { row, runs } : [];
    });
    await storage.transaction((transaction) => blankRows(transaction, storage.queue, this.id, held));
  }

  private async eraseTheRest(): Promise<void> {
    const { storage, finder } = this.parts;
    const { subject, session_id } = this.target;
    if (subject !== undefined) await storage.database.use((store) => store.eraseAuthor(subject));
    const runs = session_id === undefined ? [] : await finder.ofSession(session_id);
    await storage.query((db) => noteRuns(db, this.id, runs));
    this.hasLookedAround = true;
  }

  /** Temporal deletes in the background, so a run stays noted until it is seen to have gone. True if some are left. */
  private async deleteRuns(): Promise<boolean> {
    const { storage } = this.parts;
    const { temporal } = storage.context;
    const noted = await storage.query((db) =>
      db
        .selectFrom('parley_erasure_runs')
        .selectAll()
        .where('erasure_id', '=', this.id)
        .orderBy('workflow_id')
        .limit(RUNS_PER_STEP)
        .execute(),
    );
    const gone = await mapInParallel(noted, CALLS_AT_ONCE, async ({ workflow_id: workflowId, run_id: runId }) => {
      const request = { namespace: temporal.options.namespace, workflowExecution: { workflowId, runId } };
      await this.ask(runId, () => temporal.workflowService.deleteWorkflowExecution(request));
      return (await describeRun(temporal, { workflowId, runId })) ? [] : [runId];
    });
    const runIds = gone.flat();
    if (runIds.length > 0) {
      await storage.query((db) =>
        db.deleteFrom('parley_erasure_runs').where('erasure_id', '=', this.id).where('run_id', 'in', runIds).execute(),
      );
    }
    return runIds.length < noted.length || noted.length === RUNS_PER_STEP;
  }

  private async kept(rows: Held[]): Promise<Kept[]> {
    const { storage } = this.parts;
    const voted =
      this.target.subject === undefined
        ? []
        : await storage.query((db) => rowsOf(db, storage.queue, this.target, 'voter'));
    return [
      ...rows.map((row): Kept => ({ id: row.id, reason: whyKept(row) ?? 'in_doubt' })),
      ...voted.map(({ id }): Kept => ({ id, reason: 'approval' })),
    ];
  }

  private async ask(key: string, request: () => Promise<unknown>): Promise<void> {
    if (Date.now() < (this.askedAt.get(key) ?? 0) + ASK_AGAIN_MS) return;
    await rpc(this.parts.storage.context.temporal, request, IF_MISSING);
    this.askedAt.set(key, Date.now());
  }
}
