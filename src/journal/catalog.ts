import type { Catalog, ViewOptions } from '../temporal/catalog';
import type { AnyFlow } from '../temporal/flows';
import type { MetricsSnapshot } from '../temporal/metrics';
import type { IndexCatalog } from '../temporal/list-index/catalog';
import { journalOnlyParameter, type ListPage, type ListQuery } from '../domain/journal/lists';
import { isRefusal } from '../domain/shared/errors';
import { isJournalCursor, prepareList } from './lists';
import { JournalMetrics } from './metrics';
import type { Storage } from './storage';

const LIST_TIMEOUT_MS = 5000;

/** Serves from the journal. While the database is away, Temporal's index serves whatever it can. */
export class JournalCatalog implements Catalog {
  private readonly journalMetrics: JournalMetrics;

  constructor(
    private readonly storage: Storage,
    private readonly index: IndexCatalog,
  ) {
    this.journalMetrics = new JournalMetrics(storage);
  }

  async list(flow: AnyFlow, query: ListQuery, options: ViewOptions): Promise<ListPage> {
    const { cursor } = query;
    const indexCanServe =
      journalOnlyParameter(query) === undefined && !(cursor !== undefined && isJournalCursor(cursor));
    if (indexCanServe && cursor !== undefined) return this.index.list(flow, query, options);
    const readPage = await prepareList(this.storage, flow, query, options);
    if (!indexCanServe) return readPage();
    return (await this.storage.ifAvailable(readPage(), LIST_TIMEOUT_MS)) ?? this.index.list(flow, query, options);
  }

  async metrics(): Promise<MetricsSnapshot> {
    try {
      return await this.journalMetrics.snapshot();
    } catch (error) {
      if (!isRefusal(error, 'unavailable')) throw error;
      // Endings are left for the journal to count when it is back.
      return { ...(await this.index.metrics()), journal: { lagS: this.journalMetrics.lagS } };
    }
  }
}
