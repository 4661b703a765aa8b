import pMap from 'p-map';
import type { AnyFlow } from '../temporal/flows';
import { DecodeError } from '../temporal/history';
import { ParleyError } from '../domain/shared/errors';
import type { Resource } from '../domain/shared/flow';
import { resourceId } from '../domain/shared/ids';
import type { ResourceRow } from '../store/journal-tables';
import { entryOf, type Entry } from './entries';
import { HistoryReader, Projection } from './projection';
import type { Storage } from './storage';
import type { Writer } from './writer';

/** A run whose history may hold something that the journal lacks. */
export interface Target {
  flow: AnyFlow;
  workflowId: string;
  runId: string;
  /** Absent for a run found in Temporal's index, which does not show it. */
  firstRunId?: string;
}

const POSITION = [
  'id',
  'queue',
  'version',
  'first_run_id',
  'run_id',
  'history_length',
  'check_at',
  'status',
  'log_seq',
  'erased',
] as const;

/** How far the journal has read a resource. */
export type Position = Pick<ResourceRow, (typeof POSITION)[number]>;

/** The result of reading one target: the entry to write, or another target to read instead (`again`). */
interface Outcome {
  entry?: Entry;
  again?: Target;
  reached?: Pick<Position, 'run_id' | 'history_length'>;
}

export const TARGETS_AT_ONCE = 100;
const READS_AT_ONCE = 6;
/** A write is repeated, from a fresh read, when another writer has changed its row first. */
const MAX_ROUNDS = 5;
const UNREAD_RETRY_SWEEPS = 12;

export function idOf({ flow, workflowId, runId, firstRunId }: Target): string {
  return resourceId(flow, workflowId, firstRunId ?? runId);
}

/** Copies committed histories into the journal. Any number of processes may do so at once, for the same resources. */
export class Projector {
  constructor(
    private readonly storage: Storage,
    private readonly writer: Writer,
  ) {}

  async positionsOf(targets: Target[]): Promise<Map<string, Position>> {
    if (targets.length === 0) return new Map();
    const rows = await this.storage.query((db) =>
      db.selectFrom('parley_journal_resources').select(POSITION).where('id', 'in', targets.map(idOf)).execute(),
    );
    return new Map(rows.map((row) => [row.id, row]));
  }

  /** Gives how far each target's history went. Throws while Temporal or the database is away. */
  async project(targets: Target[], known?: Map<string, Position>, round = 1): Promise<Outcome['reached'][]> {
    if (targets.length === 0) return [];
    if (round > MAX_ROUNDS) throw new Error('Other writers keep changing these rows of the journal.');
    // The row is read before the history, so a write that finds it unchanged is never older than what it replaces.
    const positions = known ?? (await this.positionsOf(targets));
    const eventIds = await this.eventIdsOf(targets.map(idOf).filter((id) => positions.has(id)));
    const outcomes = await pMap(
      targets,
      (target) =>
        this.read(target, positions.get(idOf(target)), eventIds.get(idOf(target))).catch((error: unknown) =>
          this.deferUnreadable(target, error),
        ),
      { concurrency: READS_AT_ONCE },
    );
    const repeats = await Promise.all(
      outcomes.map(async ({ entry, again }, index) =>
        entry && !(await this.writer.write(entry)) ? targets[index] : again,
      ),
    );
    await this.project(
      repeats.filter((target) => target !== undefined),
      undefined,
      round + 1,
    );
    return outcomes.map(({ reached }) => reached);
  }

  private async eventIdsOf(ids: string[]): Promise<Map<string, Set<string>>> {
    const sets = new Map(ids.map((id) => [id, new Set<string>()]));
    if (ids.length === 0) return sets;
    const rows = await this.storage.query((db) =>
      db
        .selectFrom('parley_journal_events')
        .select(['resource_id', 'id'])
        .where('resource_id', 'in', ids)
        .where('log_seq', 'is', null)
        .execute(),
    );
    for (const { resource_id, id } of rows) sets.get(resource_id)?.add(id);
    return sets;
  }

  private async read(target: Target, stored: Position | undefined, eventIds = new Set<string>()): Promise<Outcome> {
    const { flow, workflowId, runId, firstRunId = runId } = target;
    if (stored && !this.storage.isInNamespace(stored.queue)) {
      const message = 'Another namespace has a resource of this id in the journal. Give each namespace a database';
      this.storage.warn(message, stored.queue, { workflowId });
      return {};
    }
    const known = stored && {
      firstRunId: stored.first_run_id,
      announced: { eventIds: new Set(eventIds), status: stored.status, logSeq: stored.log_seq },
    };
    // Begin at the run where a GET would: the first, if the id names it, and otherwise the last one read.
    const resumeAt = stored && !flow.idNamesRun ? [stored.run_id] : [firstRunId, stored?.run_id ?? runId];
    const reader = new HistoryReader(this.storage.context.temporal, flow, workflowId, known);
    const projection = (await reader.read(resumeAt, runId)) ?? (stored && (await this.deleted(flow, stored)));
    if (!projection) return {};
    if (!stored && target.firstRunId === undefined && projection.firstRunId !== runId) {
      return { again: { ...target, firstRunId: projection.firstRunId } };
    }

    const reached = { run_id: projection.runId, history_length: projection.historyLength };
    const needsNoWrite = stored
      ? stored.first_run_id === projection.firstRunId && (stored.erased === 1 || isUpToDate(stored, projection))
      : (projection.endedAt ?? Infinity) < this.storage.keptSince;
    return needsNoWrite ? { reached } : { reached, entry: await entryOf(this.storage, projection, stored) };
  }

  /** Temporal terminates an open workflow before it deletes it, so one that has gone reads as terminated. */
  private async deleted(flow: AnyFlow, stored: Position): Promise<Projection | undefined> {
    if (stored.check_at === null) return undefined;
    const row = await this.storage.query((db) =>
      db.selectFrom('parley_journal_resources').selectAll().where('id', '=', stored.id).executeTakeFirst(),
    );
    if (!row || row.erased) return undefined;
    const resource = await this.storage.codec.decode<Resource>(row.resource, row.workflow_id);
    const announced = { eventIds: new Set<string>(), status: row.status, logSeq: row.log_seq };
    const projection = new Projection(flow, resource, row.first_run_id, row.digest ?? undefined, announced);
    Object.assign(projection, { runId: row.run_id, historyLength: row.history_length + 1, endedAt: row.ended_at });
    return projection.finish(flow.interrupted(resource), true, this.storage.now());
  }

  /** A history that cannot be read must not hold up the others. Its run is stored, and a later sweep tries it again. */
  private async deferUnreadable({ flow, workflowId, runId }: Target, error: unknown): Promise<Outcome> {
    if (error instanceof ParleyError && !(error instanceof DecodeError)) throw error;
    const { storage } = this;
    storage.warn('The journal skipped a workflow that it cannot decode. Check the payload codec', error, {
      workflowId,
    });
    const due_at = storage.inSweeps(UNREAD_RETRY_SWEEPS);
    await storage.query((db) =>
      db
        .insertInto('parley_journal_unread')
        .values({ queue: storage.queue, flow: flow.name, workflow_id: workflowId, run_id: runId, due_at })
        .onConflict((conflict) => conflict.columns(['queue', 'workflow_id', 'run_id']).doUpdateSet({ due_at }))
        .execute(),
    );
    return {};
  }
}

function isUpToDate(stored: Position, { runId, historyLength }: Projection): boolean {
  return stored.run_id === runId && stored.history_length >= historyLength;
}
