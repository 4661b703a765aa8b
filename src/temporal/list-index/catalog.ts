import { journalOnlyParameter, type ListPage, type ListQuery } from '../../domain/journal/lists';
import { needsJournal } from '../../domain/journal/errors';
import type { Catalog, ViewOptions } from '../catalog';
import type { BaseContext } from '../context';
import type { AnyFlow } from '../flows';
import type { MetricsSnapshot } from '../metrics';
import { listByIndex } from './list';
import { IndexMetrics } from './metrics';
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

  metrics(): Promise<MetricsSnapshot> {
    return this.indexMetrics.snapshot();
  }
}
