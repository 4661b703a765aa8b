import type { ListPage, ListQuery } from '../../domain/journal/lists';
import type { Scope } from './call';
import type { AnyFlow } from './flows';
import type { MetricsSnapshot } from './metrics';
import type { SweepOrder, Swept } from './sweep-run';

/** Whatever concerns many resources at once. The journal serves it if there is one, and otherwise Temporal's index. */
export interface Catalog {
  list(flow: AnyFlow, query: ListQuery, scope: Scope | undefined): Promise<ListPage>;
  /** Sends a command to everything that matches and was created before this call. */
  sweep(order: SweepOrder): Promise<Swept>;
  metrics(): Promise<MetricsSnapshot>;
}
