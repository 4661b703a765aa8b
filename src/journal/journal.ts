import { setTimeout as pause } from 'node:timers/promises';
import { rest } from '../config/deadline';
import type { BaseContext } from '../temporal/context';
import type { AnyFlow } from '../temporal/flows';
import type { Visibility } from '../temporal/list-index/visibility';
import type { Resource } from '../domain/shared/flow';
import { DecodeError } from '../temporal/history';
import type { ResourceRow } from '../store/journal-tables';
import { NotedCancels } from './cancels-0.2';
import { CatchUp } from './catch-up';
import { entryOf } from './entries';
import { Eraser } from './erasure/eraser';
import { markErasedKeys, wasErased } from './erasure/keys';
import { RunFinder } from './erasure/runs';
import { Feed } from './feed';
import { indexBacklog } from './indexer';
import { Notices } from './notices';
import { Nudges } from './nudges';
import { Projection } from './projection';
import { Projector } from './projector';
import { dropExpired } from './retention';
import { Storage } from './storage';
import { Writer } from './writer';

/** A resource as the journal remembers it. An erased one has no `resource`. */
export interface ArchivedResource {
  resource?: Resource;
  digest: string | null;
}

/** An API sweeps only when a sweep is this many intervals overdue, which means that no worker is sweeping. */
const STANDBY_SWEEPS = 2;
/** How long closing waits for work in progress. The next sweep repeats whatever is cut off. */
const CLOSING_MS = 2000;

/**
 * A copy in SQL of what Temporal's histories have committed. It never decides anything. Rows get there in three ways:
 *
 * - A client writes the row of a resource that it has just created.
 * - A workflow sends its worker a notice of each change (`Notices`), and the worker reads the history (`Projector`).
 * - A periodic sweep of Temporal's index finds whatever those two missed (`CatchUp`).
 */
export class Journal {
  readonly storage: Storage;
  readonly feed: Feed;
  readonly notices: Notices;
  readonly nudges: Nudges;
  readonly eraser: Eraser;
  readonly notedCancels: NotedCancels;
  private readonly writer: Writer;
  private readonly catchUp: CatchUp;
  private upkeepLoop?: Promise<void>;

  constructor(context: BaseContext, url: string, visibility: Visibility) {
    this.storage = new Storage(context, url);
    this.writer = new Writer(this.storage);
    const projector = new Projector(this.storage, this.writer);
    this.notedCancels = new NotedCancels(this.storage);
    this.feed = new Feed(this.storage);
    this.notices = new Notices(this.storage, projector);
    this.nudges = new Nudges(this.storage);
    this.catchUp = new CatchUp(this.storage, projector, visibility);
    const finder = new RunFinder(context.temporal, visibility, context.taskQueue);
    this.eraser = new Eraser({ storage: this.storage, projector, catchUp: this.catchUp, finder });
    context.onClose(() => this.close());
  }

  /** Writes the row of a workflow that has just started. False if that failed: a worker or a sweep then writes it. */
  async created(flow: AnyFlow, resource: Resource, runId: string, digest: string | undefined): Promise<boolean> {
    const projection = new Projection(flow, resource, runId, digest).begin(resource);
    const write = entryOf(this.storage, projection).then((entry) => this.writer.write(entry));
    return (await this.storage.ifAvailable(write)) !== undefined;
  }

  /** The last known state of a resource. Ask only once Temporal no longer has its workflow. */
  async find(flow: AnyFlow, id: string): Promise<Resource | undefined> {
    const row = await this.rowWhere('id', id);
    return row?.flow === flow.name ? (await this.toArchived(flow, row)).resource : undefined;
  }

  /**
   * What an `Idempotency-Key` created, by the workflow id that it names, or `away` if the database cannot say.
   * `mustBeSure` checks for an erasure also when the database has no such row, as after a restore.
   */
  async findByKey(
    flow: AnyFlow,
    workflowId: string,
    mustBeSure: boolean,
  ): Promise<ArchivedResource | 'away' | undefined> {
    const found = await this.storage.ifAvailable(this.rowWhere('workflow_id', workflowId).then((row) => ({ row })));
    if (found?.row) return this.toArchived(flow, found.row);
    if ((!found || mustBeSure) && (await wasErased(this.storage.context, workflowId))) return { digest: null };
    return found ? undefined : 'away';
  }

  /** Starts the upkeep: sweeps, erasures, retention and indexing. Processes take turns at it, each until its client closes. */
  keepUp({ standby }: { standby: boolean }): void {
    this.upkeepLoop ??= this.upkeep(standby ? STANDBY_SWEEPS * this.storage.sweepMs : 0);
  }

  private async upkeep(graceMs: number): Promise<void> {
    const { storage, catchUp } = this;
    let isIndexing = false;
    while (!storage.closed) {
      try {
        await this.notedCancels.send();
        await this.eraser.resume();
        if (await catchUp.takeLease(graceMs)) {
          await catchUp.sweep();
          await markErasedKeys(storage);
          await dropExpired(storage);
          isIndexing = true;
        }
        isIndexing &&= await indexBacklog(storage);
        if (isIndexing) continue;
      } catch (error) {
        storage.warn('The journal could not be brought up to date, and will be tried again', error);
      }
      await rest(storage.sweepMs, storage.closing.signal, { ref: false });
    }
  }

  private rowWhere(column: 'id' | 'workflow_id', value: string): Promise<ResourceRow | undefined> {
    return this.storage.query(async (db) => {
      const rows = await db.selectFrom('parley_journal_resources').selectAll().where(column, '=', value).execute();
      return rows.filter(({ queue }) => queue === this.storage.queue).sort((a, b) => b.created_at - a.created_at)[0];
    });
  }

  private async toArchived(flow: AnyFlow, row: ResourceRow): Promise<ArchivedResource> {
    if (row.erased) return { digest: null };
    const resource = await this.storage.codec
      .decode<Resource>(row.resource, row.workflow_id)
      .catch((error: unknown) => {
        throw new DecodeError(row.workflow_id, error);
      });
    // The workflow has gone. If its row is still open, an operator has deleted it, so it reads as terminated.
    return { resource: row.check_at === null ? resource : flow.interrupted(resource), digest: row.digest };
  }

  private async close(): Promise<void> {
    this.storage.closing.abort();
    const finished = Promise.all([this.upkeepLoop, this.notices.idle(), this.eraser.idle(), this.writer.idle()]);
    const closed = finished.then(() => this.storage.database.close());
    await Promise.race([closed, pause(CLOSING_MS, undefined, { ref: false })]);
  }
}
