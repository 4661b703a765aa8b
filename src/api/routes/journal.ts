import pMap from 'p-map';
import type { ParleyClient } from '../../client';
import { AUDIT_TYPES, formatAudit } from '../../client/audit';
import { contextOf } from '../../client/parley-client';
import { badRequest } from '../../domain/shared/errors';
import type { ViewOptions } from '../../temporal/catalog';
import { auditFields } from '../../domain/journal/audit';
import { createErasureBody } from '../../domain/journal/erasure';
import { CURSOR, feedFields, type FeedEvent, type FeedQuery } from '../../domain/journal/feed';
import { summaryQuery } from '../../domain/journal/summary';
import { object, oneOf, optional } from '../../domain/shared/shape';
import { EVERYONE, RESPONDERS, shownTo } from '../access/roles';
import { withoutForeignTwin } from '../access/session-prefix';
import { waitSeconds } from '../http/request';
import { CREATED, waitQuery, type Call, type Routes } from '../http/routes';
import { sendEventStream, wantsEventStream } from '../http/sse';

type FeedCall = Call<object, FeedQuery & { on_outage?: 'wait' | 'end' }>;

/** An agent's key sees only the runs of its own agents. */
function viewOf({ caller, options }: FeedCall): ViewOptions {
  return { ...options, agents: caller.role === 'agent' ? (caller.agents ?? []) : undefined };
}

async function shown(parley: ParleyClient, { request, caller }: FeedCall, event: FeedEvent): Promise<FeedEvent> {
  return { ...event, data: shownTo(request, await withoutForeignTwin(parley, caller, event.data)) as object };
}

/** `Last-Event-ID` comes before `after`, since a browser that reconnects sends its first URL again. */
function resumesAfter({ request, query }: FeedCall): string | undefined {
  const header = request.headers['last-event-id'];
  if (!header) return query.after;
  if (CURSOR.test(String(header))) return String(header);
  throw badRequest('Last-Event-ID', 'must be a cursor from this feed');
}

async function streamFeed({ parley, closing }: Routes, call: FeedCall): Promise<undefined> {
  const { events } = parley;
  const { session_id, type, on_outage: onOutage } = call.query;
  const asked = resumesAfter(call);
  // This read comes before the stream's headers, so that a refusal can still be an HTTP error. It also turns `now` into
  // a cursor, so that a client which has seen the headers misses no later event.
  const { next_cursor: now } = await events.list(
    { session_id, type, after: asked ?? 'now', limit: 1 },
    { ...viewOf(call), waitS: 0 },
  );
  const after = asked === 'now' ? now : asked;
  await sendEventStream(call.reply, { closing, expiresAt: call.caller.expiresAt }, async function* (signal) {
    // With no data, this only tells a browser where to resume if the connection breaks before the first event.
    if (asked === 'now') yield { id: now };
    for await (const event of events.follow({ session_id, type, after }, { ...viewOf(call), signal, onOutage })) {
      yield { id: event.cursor, data: await shown(parley, call, event) };
    }
  });
  return undefined;
}

/** Reads the first row at once, so that a refusal comes before the reply's headers. */
async function prefetchFirst<Row>(rows: AsyncGenerator<Row>): Promise<AsyncIterable<Row>> {
  const first = await rows.next();
  return (async function* () {
    if (!first.done) yield first.value;
    yield* rows;
  })();
}

export function journalRoutes(routes: Routes): void {
  const { events, audit, erasures } = routes.parley;
  contextOf(routes.parley).journal?.keepUp({ standby: true });

  routes.add({
    route: 'GET /v1/events',
    operation: 'events.list',
    summary: 'Read the feed of events, wait for more, or follow it as server-sent events',
    roles: EVERYONE,
    query: object({ ...feedFields, wait: optional(waitSeconds), on_outage: optional(oneOf('wait', 'end')) }),
    result: 'EventsListResult',
    sse: true,
    async handle(call) {
      if (wantsEventStream(call.request)) return streamFeed(routes, call);
      const { session_id, type, after, limit } = call.query;
      const { items, next_cursor } = await events.list({ session_id, type, after, limit }, viewOf(call));
      return {
        items: await pMap(items, (event) => shown(routes.parley, call, event), { concurrency: 8 }),
        next_cursor,
      };
    },
  });

  routes.add({
    route: 'GET /v1/audit',
    operation: 'audit.export',
    summary: 'Export one row for each action, as CSV or JSON Lines',
    roles: ['service'],
    query: object({ ...auditFields, format: optional(oneOf('csv', 'jsonl')) }),
    produces: Object.values(AUDIT_TYPES),
    async handle({ query: { format = 'csv', ...filters }, reply }) {
      // The rows themselves say which arguments there are, since the action's schema may have changed or gone.
      const sample = filters.code === undefined ? undefined : audit.rows(filters);
      const stream = formatAudit(await prefetchFirst(audit.rows(filters)), format, sample);
      void reply
        .type(`${AUDIT_TYPES[format]}; charset=utf-8`)
        .headers({ 'content-disposition': `attachment; filename="audit.${format}"`, 'cache-control': 'no-store' })
        .send(stream);
      return undefined;
    },
  });

  routes.add({
    route: 'GET /v1/audit/summary',
    operation: 'audit.summary',
    summary: 'Count actions by day and status, and by how people decided them',
    roles: RESPONDERS,
    query: summaryQuery,
    result: 'AuditSummary',
    handle: ({ query, options }) => audit.summary(query, options),
  });

  routes.add({
    route: 'POST /v1/erasures',
    operation: 'erasures.create',
    summary: "Erase a person's or a session's data",
    roles: ['service'],
    body: createErasureBody,
    result: 'Erasure',
    statuses: CREATED,
    handle: ({ body, options }) => erasures.create(body, options),
  });

  routes.add({
    route: 'GET /v1/erasures/:id',
    operation: 'erasures.get',
    summary: 'Read an erasure, or wait until it is done',
    roles: ['service'],
    query: waitQuery,
    result: 'Erasure',
    handle: ({ id, options }) => erasures.get(id, options),
  });
}
