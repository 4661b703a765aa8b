import type { ListPage, ListQuery } from '../domain/journal/lists';
import type { CallOptions } from '../domain/calls';
import type { AnyFlow } from './flows';
import type { MetricsSnapshot } from './metrics';

export interface ViewOptions extends CallOptions {
  /** The sub-agents whose runs the caller may see. Default: all. */
  agents?: readonly string[];
}

/** Whatever concerns many resources at once. The journal serves it if there is one, and otherwise Temporal's index. */
export interface Catalog {
  list(flow: AnyFlow, query: ListQuery, options: ViewOptions): Promise<ListPage>;
  metrics(): Promise<MetricsSnapshot>;
}
