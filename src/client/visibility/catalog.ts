import { journalOnlyParameter, type ListPage, type ListQuery } from '../../domain/journal/lists';
import { needsJournal } from '../../domain/journal/errors';
import type { Catalog, ViewOptions } from '../shared/catalog';
import type { BaseContext } from '../shared/base-context';
import type { AnyFlow } from '../shared/flows';
import type { MetricsSnapshot } from '../shared/metrics';
import type { SweepOrder, Swept } from '../shared/sweep-run';
import { listByIndex } from './list';
import { IndexMetrics } from './metrics';
import { sweepByIndex } from './sweep';
import type { Visibility } from './visibility';

/** Serves a deployment that has no journal, and one whose database is away. */
export class IndexCatalog implements Catalog {
  readonly indexMetrics: IndexMetrics;

  constructor(
    private readonly context: BaseContext,
    private readonly visibility: Visibility,
  ) {
    this.indexMetrics = new IndexMetrics(context, visibility);
  }

  async list(flow: AnyFlow, query: ListQuery, { scope }: ViewOptions): Promise<ListPage> {
    const parameter = journalOnlyParameter(query);
    if (parameter) throw needsJournal(`The parameter ${parameter}`);
    return listByIndex(this.context, this.visibility, flow, query, scope);
  }

  sweep(order: SweepOrder): Promise<Swept> {
    return sweepByIndex(this.context, this.visibility, order);
  }

  metrics(): Promise<MetricsSnapshot> {
    return this.indexMetrics.snapshot();
  }
}
