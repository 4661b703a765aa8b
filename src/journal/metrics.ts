import { FLOWS } from '../temporal/flows';
import { WAITS, type MetricsRow, type MetricsSnapshot } from '../temporal/metrics';
import type { Db } from '../store';
import type { ResourceRow } from '../store/journal-tables';
import type { Storage } from './storage';
import { headOf } from './tables';

/** After a longer gap between two snapshots, older endings go uncounted, so that one snapshot stays cheap. */
const LONGEST_GAP_MS = 5 * 60_000;

type Stored = Pick<ResourceRow, 'flow' | 'workflow_id' | 'summary'>;

/** Takes the metrics from the journal's tables, with no call to Temporal. */
export class JournalMetrics {
  private readonly startedAt = Date.now();
  private lastSeq = 0;
  private sweptAt = 0;

  constructor(private readonly storage: Storage) {}

  /** The time since the last finished sweep began. All that happened before then is in the journal. */
  get lagS(): number {
    return Math.abs(this.sweptAt ? this.storage.now() - this.sweptAt : Date.now() - this.startedAt) / 1000;
  }

  async snapshot(): Promise<MetricsSnapshot> {
    const { queue } = this.storage;
    const found = await this.storage.query(async (db) => {
      const { seq } = await headOf(db, queue);
      const sweeps = db.selectFrom('parley_journal_sweeps').select('swept_at').where('queue', '=', queue);
      const unread = db.selectFrom('parley_journal_unread').select((eb) => eb.fn.countAll<number>().as('total'));
      return {
        seq,
        counts: await db.selectFrom('parley_journal_counts').selectAll().where('queue', '=', queue).execute(),
        sweptAt: (await sweeps.executeTakeFirst())?.swept_at ?? 0,
        unreadRuns: (await unread.where('queue', '=', queue).executeTakeFirstOrThrow()).total,
        ...(await this.rows(db, seq)),
      };
    });
    const countOf = (flow: string, status: string): number =>
      found.counts.reduce((sum, row) => (row.flow === flow && row.status === status ? sum + row.total : sum), 0);
    [this.lastSeq, this.sweptAt] = [found.seq, found.sweptAt];
    return {
      waiting: WAITS.map(([flow, status]) => ({ flow, status, count: countOf(flow, status) })),
      unknownActions: countOf('action', 'unknown_outcome'),
      ended: await this.decode(found.ended),
      openStreams: (await this.decode(found.openStreams)).map(({ row }) => row),
      journal: { lagS: this.lagS, unreadRuns: found.unreadRuns },
    };
  }

  private async rows(db: Db, seq: number): Promise<{ ended: Stored[]; openStreams: Stored[] }> {
    const rows = db
      .selectFrom('parley_journal_resources')
      .select(['flow', 'workflow_id', 'summary'])
      .where('queue', '=', this.storage.queue)
      .where('erased', '=', 0);
    const ended = await rows
      .where(
        'flow',
        'in',
        FLOWS.map(({ name }) => name),
      )
      .where('status', 'in', [...new Set(FLOWS.flatMap(({ statuses }) => statuses))])
      .where('ended_at', '>=', Math.max(this.startedAt, Date.now() - LONGEST_GAP_MS))
      .where('ended_seq', '>', this.lastSeq)
      .where('ended_seq', '<=', seq)
      .execute();
    const openStreams = await rows.where('flow', '=', 'stream').where('status', 'in', ['open', 'detached']).execute();
    return { ended, openStreams };
  }

  private async decode(rows: Stored[]): Promise<MetricsSnapshot['ended']> {
    const decoded: MetricsSnapshot['ended'] = [];
    for (const { flow, summary, workflow_id } of rows) {
      const row = await this.storage.decode<MetricsRow>(summary, workflow_id);
      if (row) decoded.push({ flow, row });
    }
    return decoded;
  }
}
