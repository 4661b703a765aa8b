import { timestamp } from '../domain/shared/time';
import { INDEXING, type EventRow, type ResourceRow } from '../store/journal-tables';
import { codeOf, decisionColumnsOf, expiryOf, listItemOf, peopleOf, searchTextOf, type Person } from './facts';
import type { Projection } from './projection';
import type { Storage } from './storage';

/** A projection in the form of rows, with its payloads encoded. */
export interface Entry {
  row: Omit<ResourceRow, 'version' | 'ended_seq' | 'owed_command' | 'owed_by'>;
  /** The row that was read before the history was, if there was one. After a restore, a version alone can come again. */
  replaces?: Pick<ResourceRow, 'version' | 'history_length'>;
  people: Person[];
  events: Omit<EventRow, 'queue' | 'seq' | 'stamp'>[];
}

/** A row that has just changed is the likeliest to change again, so its first check comes soon. */
export const FIRST_CHECK_SWEEPS = 3;

export async function entryOf(storage: Storage, projection: Projection, replaces?: Entry['replaces']): Promise<Entry> {
  const { flow, resource, announced } = projection;
  const encode = (value: object): Promise<string> => storage.codec.encode(value, resource.workflow_id);
  const item = listItemOf(flow, resource);
  const events: Entry['events'] = [];
  for (const { id, type, at, data, logSeq = null } of projection.events) {
    const encoded = data ? await encode(data) : null;
    events.push({ id, type, timestamp: timestamp(at), resource_id: resource.id, data: encoded, log_seq: logSeq });
  }
  const row: Entry['row'] = {
    id: resource.id,
    queue: storage.queue,
    flow: flow.name,
    workflow_id: resource.workflow_id,
    first_run_id: projection.firstRunId,
    run_id: projection.runId,
    history_length: projection.historyLength,
    check_at: projection.closed ? null : storage.inSweeps(FIRST_CHECK_SWEEPS),
    status: resource.status,
    log_seq: announced.logSeq,
    session_id: item.session_id,
    code: codeOf(resource),
    created_at: Date.parse(resource.created_at),
    expires_at: expiryOf(resource),
    ended_at: projection.endedAt === null ? null : Math.round(projection.endedAt),
    digest: projection.digest ?? null,
    search: searchTextOf(item, resource, storage.codec.hides),
    indexing: INDEXING.due,
    ...decisionColumnsOf(resource),
    summary: await encode(item),
    resource: await encode(resource),
    erased: 0,
  };
  return { row, replaces, people: peopleOf(resource, projection.traces), events };
}
