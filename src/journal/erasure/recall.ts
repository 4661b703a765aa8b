import pMap from 'p-map';
import { flowOfType, FLOWS } from '../../temporal/flows';
import { DecodeError } from '../../temporal/history';
import { inSessions, isAnyOf, quote } from '../../temporal/list-index/query';
import type { IndexedRun } from '../../temporal/list-index/visibility';
import { resourceId } from '../../domain/shared/ids';
import { timestamp } from '../../domain/shared/time';
import { entryOf, type Entry } from '../entries';
import { HistoryReader } from '../projection';
import type { Storage } from '../storage';
import { writeEntries } from '../writer';
import { READS_AT_ONCE, type RunFinder } from './runs';

/*
 * An erasure goes by the journal, which does not know all that Temporal holds: `journalDays` drops rows, nothing
 * announces a command that was refused or is yet to be judged, and 0.2.0 did not note such commands at all. So the
 * histories that might differ are read first, and those that matter to the erasure are put in the journal.
 */

/** A workflow can close some time after its resource has ended. */
const CLOSES_WITHIN_MS = 3_600_000;

const RESOURCE_RUNS = `${isAnyOf(
  'WorkflowType',
  FLOWS.map(({ workflowType }) => workflowType),
)} AND ExecutionStatus != 'ContinuedAsNew'`;

function closedBefore(ms: number): string {
  return `CloseTime < ${quote(timestamp(Math.max(ms, 0)))}`;
}

/** Both methods give the ids of the resources that could not be decoded. */
export class Recall {
  constructor(
    private readonly storage: Storage,
    private readonly finder: RunFinder,
  ) {}

  /** `keys` are the hashes of the names that the person goes by. */
  async person(keys: string[]): Promise<string[]> {
    const migration = await this.storage.query((db) =>
      db.selectFrom('parley_schema_migrations').select('timestamp').where('name', 'like', '%-erasure').execute(),
    );
    const knownSince = Math.max(Date.parse(migration[0]?.timestamp ?? ''), this.storage.keptSince + CLOSES_WITHIN_MS);
    const query = `${RESOURCE_RUNS} AND (ExecutionStatus = 'Running' OR ${closedBefore(knownSince)})`;
    const unreadable: string[] = [];
    for await (const page of this.finder.pages(query)) {
      unreadable.push(...(await this.take(page, ({ people }) => people.some(({ person }) => keys.includes(person)))));
    }
    return unreadable;
  }

  async sessions(sessionIds: string[]): Promise<string[]> {
    if (!Number.isFinite(this.storage.keptSince)) return [];
    const dropped = `${RESOURCE_RUNS} AND ${closedBefore(this.storage.keptSince + CLOSES_WITHIN_MS)}`;
    const runs = await this.finder.search(sessionIds, (ids) => `${dropped} AND ${inSessions(ids)}`);
    return this.take(runs, ({ row }) => sessionIds.includes(row.session_id ?? ''));
  }

  private async take(runs: IndexedRun[], matters: (entry: Entry) => boolean): Promise<string[]> {
    const { storage } = this;
    const unreadable = await pMap(
      runs,
      async ({ workflowType, workflowId, runId }) => {
        storage.closing.signal.throwIfAborted();
        const flow = flowOfType(workflowType);
        if (!flow) return [];
        try {
          const projection = await new HistoryReader(storage.context.temporal, flow, workflowId).read([runId], runId);
          const entry = projection && (await entryOf(storage, projection));
          if (entry && matters(entry)) await this.write(entry);
          return [];
        } catch (error) {
          if (!(error instanceof DecodeError)) throw error;
          return [resourceId(flow, workflowId, runId)];
        }
      },
      { concurrency: READS_AT_ONCE },
    );
    return unreadable.flat();
  }

  /** The feed has had a dropped resource's events, so it is not given them again. */
  private write(entry: Entry): Promise<void> {
    const { id } = entry.row;
    return this.storage.transaction(async (db) => {
      const isDropped = (entry.row.ended_at ?? Infinity) < this.storage.keptSince;
      await writeEntries(db, this.storage.queue, [isDropped ? { ...entry, events: [] } : entry]);
      const row = await db.selectFrom('parley_journal_resources').select('erased').where('id', '=', id).execute();
      if (row[0]?.erased !== 0) return;
      for (const person of entry.people) {
        await db
          .insertInto('parley_journal_people')
          .values({ ...person, resource_id: id })
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      }
    });
  }
}
