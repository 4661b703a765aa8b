import { journalOnlyParameter, type ListPage, type ListQuery } from '../../domain/journal/lists';
import { needsJournal } from '../../domain/shared/errors';
import { STATUS_ATTRIBUTE } from '../../domain/shared/record';
import type { Catalog, ViewOptions } from '../catalog';
import type { BaseContext } from '../context';
import { flowNamed, type AnyFlow } from '../flows';
import { WAITS, type MetricsSnapshot } from '../metrics';
import { listByIndex } from './list';
import { quote } from './query';
import type { Visibility } from './visibility';

/** Serves a deployment that has no journal, and one whose database is away. */
export class IndexCatalog implements Catalog {
  constructor(
    private readonly context: BaseContext,
    private readonly visibility: Visibility,
  ) {}

  async list(flow: AnyFlow, query: ListQuery, { scope }: ViewOptions): Promise<ListPage> {
    const parameter = journalOnlyParameter(query);
    if (parameter) throw needsJournal(`The parameter ${parameter}`);
    return listByIndex(this.context, this.visibility, flow, query, scope);
  }

  /** Counts what is open, one call at a time so that people's lists get their turns. Only the journal counts endings. */
  async metrics(): Promise<MetricsSnapshot> {
    const waiting: MetricsSnapshot['waiting'] = [];
    for (const [flow, status] of WAITS) waiting.push({ flow, status, count: await this.countOpen(flow, status) });
    return { waiting, unknownActions: await this.countOpen('action', 'unknown_outcome'), ended: [], openStreams: [] };
  }

  private countOpen(flow: string, status: string): Promise<number> {
    const runs = `TaskQueue = ${quote(this.context.taskQueue)} AND WorkflowType = ${quote(flowNamed(flow).workflowType)}`;
    return this.visibility.count(`${runs} AND ${STATUS_ATTRIBUTE} = ${quote(status)} AND ExecutionStatus = 'Running'`);
  }
}
