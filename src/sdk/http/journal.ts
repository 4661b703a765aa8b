import type { AuditQuery, AuditRow } from '../../domain/journal/audit';
import type { Erasure } from '../../domain/journal/erasure';
import type { FeedEvent, FeedPage, FeedQuery } from '../../domain/journal/feed';
import type { AuditSummary } from '../../domain/journal/summary';
import { Collection } from './collection';
import { follow } from './follow';
import type { AuditMethods, ErasureMethods, EventMethods } from '../../domain/methods/interface';
import { isNotRunning } from './outcomes';
import type { Transport } from './transport';
import type { FollowOptions, RequestOptions } from '../../domain/methods/types';

export interface HttpEventMethods extends EventMethods {
  /**
   * Each event after `after` as it comes. It reconnects by itself, and misses nothing. With `on_outage: 'end'`, the API
   * hangs up while its database is away, which a page can see through its own `fetch`.
   */
  follow(query?: Omit<FeedQuery, 'limit'> & { on_outage?: 'end' }, options?: FollowOptions): AsyncGenerator<FeedEvent>;
}

export function eventMethods(transport: Transport): HttpEventMethods {
  const read = new Collection(transport, '/v1/events').list<FeedPage>(({ items }) => items.length > 0);
  /** `now` must become a cursor once, or each reconnection would skip what came in between. */
  const cursorFor = async ({ after, session_id }: FeedQuery, signal?: AbortSignal): Promise<string | undefined> =>
    after === 'now' ? (await read({ after, session_id }, { signal })).next_cursor : after;
  return {
    async list(query = {}, options = {}) {
      return read(options.waitS ? { ...query, after: await cursorFor(query, options.signal) } : query, options);
    },
    async *follow(query = {}, options = {}) {
      const after = await cursorFor(query, options.signal);
      for await (const { data } of follow(transport, '/v1/events', { ...query, after }, options))
        yield JSON.parse(data) as FeedEvent;
    },
  };
}

export interface HttpAuditMethods extends AuditMethods {
  /** The audit as a file, CSV by default. Its body streams, and fails if the connection is lost on the way. */
  export(
    query?: AuditQuery & { format?: 'csv' | 'jsonl' },
    options?: Pick<RequestOptions, 'signal'>,
  ): Promise<Response>;
}

export function auditMethods(transport: Transport): HttpAuditMethods {
  const methods: HttpAuditMethods = {
    export: (query, { signal } = {}) =>
      transport.send({ method: 'GET', path: '/v1/audit', query, accept: '*/*' }, { signal }, (response, watchdog) => {
        // A large export takes as long as it takes.
        watchdog.expireIn(Infinity);
        return new Response(response.body?.pipeThrough(new TransformStream({ flush: watchdog.end })), response);
      }),
    summary: new Collection(transport, '/v1/audit/summary').list<AuditSummary>(),
    async *rows(query) {
      const { body } = await methods.export({ ...query, format: 'jsonl' });
      if (!body) return;
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      try {
        let partial = '';
        for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
          const lines = (partial + chunk.value).split('\n');
          partial = lines.pop() ?? '';
          for (const line of lines) yield JSON.parse(line) as AuditRow;
        }
      } finally {
        await reader.cancel();
      }
    },
  };
  return methods;
}

export function erasureMethods(transport: Transport): ErasureMethods {
  const routes = new Collection(transport, '/v1/erasures');
  return { create: routes.create(), get: routes.get<Erasure>(isNotRunning) };
}
