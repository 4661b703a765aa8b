import { flowNamed } from '../temporal/flows';
import { approversOf, isApprovedByPolicy, type Action, type ActionStatus } from '../domain/actions/resource';
import type { AuditQuery, AuditRow } from '../domain/journal/audit';
import { STREAM_PAGE_BYTES, thatFit } from '../domain/shared/pages';
import { timestamp } from '../domain/shared/time';
import type { ResourceRow } from '../store/journal-tables';
import { timeOrNull } from './lists';
import { select } from './search';
import { rowsAt, withSizes, type SortKey } from './selection';
import type { Storage } from './storage';

const PAGE_SIZE = 200;
const COLUMNS = [
  'workflow_id',
  'created_at',
  'ended_at',
  'code',
  'session_id',
  'status',
  'erased',
  'resource',
] as const;

/** With no `action`, because it was erased or cannot be decoded, the row has only what is stored in the clear. */
function auditRow(row: Pick<ResourceRow, 'id' | (typeof COLUMNS)[number]>, action: Action | undefined): AuditRow {
  const timeline = action?.timeline ?? [];
  const operators = new Set(timeline.flatMap(({ operator }) => operator ?? []));
  const amenders = new Set(timeline.flatMap(({ event, by }) => (event === 'amended' && by ? by : [])));
  const grants = new Set(timeline.flatMap(({ grant_id }) => grant_id ?? []));
  const approvedAt = timeline.find(({ event }) => event === 'approved' || event === 'executing')?.at ?? null;
  return {
    id: row.id,
    created_at: timestamp(row.created_at),
    ended_at: timeOrNull(row.ended_at),
    code: row.code,
    session_id: row.session_id,
    customer_id: action?.customer.id ?? null,
    status: row.status as ActionStatus,
    prompt: action?.prompt ?? null,
    proposed_arguments: action?.proposed_arguments ?? null,
    arguments: action?.arguments ?? null,
    approved_by: action && approvedAt ? (isApprovedByPolicy(action) ? 'policy' : approversOf(action)) : null,
    operator: [...operators].join(', ') || null,
    attempts: action?.attempts ?? null,
    idempotency_key: action?.idempotency_key ?? null,
    approved_at: approvedAt,
    declined_by: timeline.find(({ event }) => event === 'declined')?.by ?? null,
    amended_by: amenders.size > 0 ? [...amenders] : null,
    erased: Boolean(row.erased),
    via: grants.size > 0 ? 'grant' : null,
    grant_ids: grants.size > 0 ? [...grants] : null,
  };
}

/** Reads a page at a time, so it holds no connection and little memory while its reader is slow. */
export async function* auditRows(storage: Storage, query: AuditQuery): AsyncGenerator<AuditRow> {
  const selection = await select(storage, flowNamed('action'), { order: 'created', ...query }, { withErased: true });
  let after: SortKey | undefined;
  do {
    const keys = await storage.query(async (db) => withSizes(db, await selection.page(db, after, PAGE_SIZE)));
    after = keys[PAGE_SIZE - 1];
    while (keys.length > 0) {
      const next = keys.splice(0, thatFit(keys, STREAM_PAGE_BYTES).length);
      for (const row of await storage.query((db) => rowsAt(db, next, COLUMNS))) {
        yield auditRow(row, row.erased ? undefined : await storage.decode<Action>(row.resource, row.workflow_id));
      }
      // SQLite answers without leaving the event loop, which would keep other requests waiting.
      await new Promise(setImmediate);
    }
  } while (after);
}
