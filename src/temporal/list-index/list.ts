import { sightOf } from '../../domain/approvals/sight';
import { clarificationFlow } from '../../domain/clarifications/flow';
import { DEFAULT_LIST_LIMIT, type ListPage, type ListQuery } from '../../domain/journal/lists';
import { causeOf } from '../../domain/shared/failures';
import type { Summary } from '../../domain/shared/flow';
import { addressOf, resourceId } from '../../domain/shared/ids';
import { STATUS_ATTRIBUTE, storedSummary } from '../../domain/shared/record';
import type { Scope } from '../../domain/calls';
import type { BaseContext } from '../context';
import type { AnyFlow } from '../flows';
import { DecodeError } from '../history';
import { fromCursor, toCursor } from '../catalog';
import { readNow } from '../reading';
import { namesOf } from '../../config/sight';
import { quote } from './query';
import { isLaterRun, queryOf, SKIPPED_RUN, type IndexRow, type NarrowedQuery, type Visibility } from './visibility';

/** Dropped rows leave a page short. It is topped up with at most this many calls. */
const MAX_CALLS = 4;
/** The statuses that `Flow.interrupted` gives, in any flow. */
const INTERRUPTED_STATUSES = ['cancelled', 'failed', 'unknown_outcome', 'closed', 'stopped', 'unknown_delivery'];

function queryFor(taskQueue: string, flow: AnyFlow, status: string | undefined): string {
  const runs = `WorkflowType = ${quote(flow.workflowType)} AND TaskQueue = ${quote(taskQueue)} AND ExecutionStatus != 'ContinuedAsNew'`;
  if (status === undefined) return runs;
  // A run that was cut short keeps the attribute that it had, but may read as something else.
  const terminated = INTERRUPTED_STATUSES.includes(status) ? " OR ExecutionStatus IN ('Terminated', 'Canceled')" : '';
  return `${runs} AND (${STATUS_ATTRIBUTE} = ${quote(status)}${terminated})`;
}

/** Undefined where the caller may see every row and asked for no session. */
function narrow(flow: AnyFlow, query: string, sessionId?: string, scope?: Scope): NarrowedQuery | undefined {
  if (sessionId !== undefined) {
    return { query, by: 'session', values: !scope || scope.sessionIds.includes(sessionId) ? [sessionId] : [] };
  }
  if (!scope) return undefined;
  const workflowIds = scope.ids.flatMap((id) => addressOf(flow, id)?.workflowId ?? []);
  return workflowIds.length > 0
    ? { query, by: 'workflow', values: workflowIds }
    : { query, by: 'session', values: scope.sessionIds };
}

/** Undefined for a run that does not stand for a resource, such as one that a Reset replaced, or that cannot be decoded. */
export async function summaryOf(context: BaseContext, flow: AnyFlow, row: IndexRow): Promise<Summary | undefined> {
  const { workflowId, runId } = row;
  if (row.unreadable) return undefined;
  let stored = row.summary;
  const idIsUnknown = flow.idNamesRun && stored?.id === undefined && isLaterRun(row);
  if (row.endedAbnormally || idIsUnknown) {
    const reading = await readNow(context.temporal, flow, { workflowId, runId }).catch((error: unknown) => {
      if (!(error instanceof DecodeError)) throw error;
      context.log?.warn(SKIPPED_RUN, { workflowId, cause: causeOf(error) });
    });
    stored = reading?.address.runId === runId ? storedSummary(flow, reading.resource) : undefined;
  }
  if (!stored) return undefined;
  const { v: _version, id = resourceId(flow, workflowId, runId), ...summary } = stored;
  return { id, workflow_id: workflowId, ...summary };
}

/** The index does not say whom a question is put to, so for a person each question is read. */
async function isShown(
  context: BaseContext,
  flow: AnyFlow,
  item: Summary,
  scope: Scope | undefined,
  onUnchecked: () => void,
): Promise<boolean> {
  if (!scope) return true;
  const address = flow.name === clarificationFlow.name && addressOf(flow, item.id);
  const resource = address ? (await readNow(context.temporal, flow, address))?.resource : item;
  const sight = resource && sightOf(scope, resource);
  if (!resource || sight?.kind !== 'if_member' || scope.subject === undefined) return sight?.kind === 'allowed';
  const person = { subject: scope.subject, sessionIds: scope.sessionIds };
  const names = await namesOf(context, person, { groups: sight.groups, matters: async () => true, onUnchecked });
  return sightOf({ ...scope, names }, resource).kind === 'allowed';
}

export async function listByIndex(
  context: BaseContext,
  visibility: Visibility,
  flow: AnyFlow,
  { limit = DEFAULT_LIST_LIMIT, cursor, session_id, status }: ListQuery,
  scope: Scope | undefined,
): Promise<ListPage> {
  const everyone = queryFor(context.taskQueue, flow, status);
  const selection = narrow(flow, everyone, session_id, scope);
  if (selection?.values.length === 0) return { items: [], next_cursor: null };

  const query = selection ? queryOf(selection) : everyone;
  const items = new Map<string, Summary>();
  const flags: Pick<ListPage, 'incomplete'> = {};
  const onUnchecked = (): void => void (flags.incomplete = true);
  let token = cursor === undefined ? undefined : fromCursor(query, cursor);
  for (let calls = 0; calls === 0 || (token !== undefined && items.size < limit && calls < MAX_CALLS); calls++) {
    const { rows, next } = await (selection && token === undefined
      ? visibility.firstPage(selection, limit)
      : visibility.page(query, limit - items.size, token));
    const shown = rows.map(async (row) => {
      const item = await summaryOf(context, flow, row);
      return item && (await isShown(context, flow, item, scope, onUnchecked)) ? item : undefined;
    });
    for (const item of await Promise.all(shown)) {
      if (!item || items.has(item.id)) continue;
      if (item.status === (status ?? item.status) && item.session_id === (session_id ?? item.session_id)) {
        items.set(item.id, item);
      }
    }
    token = next;
  }
  return { items: [...items.values()], next_cursor: token === undefined ? null : toCursor(query, token), ...flags };
}
