import { endsWait, type Action } from '../../domain/actions/resource';
import { cutArguments } from '../../domain/actions/shown';
import type { Clarification } from '../../domain/clarifications/resource';
import type { RoomEvent } from '../../domain/rooms/log';
import type { Room } from '../../domain/rooms/view';
import type { Stream } from '../../domain/streams/state';
import type { Subagent } from '../../domain/subagents/resource';
import { Collection } from './collection';
import { follow } from './follow';
import type {
  ActionMethods,
  ChannelMethods,
  ClarificationMethods,
  RoomMethods,
  SessionMethods,
  StreamMethods,
  SubagentMethods,
} from '../../domain/methods/interface';
import {
  isClosed,
  isDeliverySettled,
  isNotExecuting,
  isNotPending,
  isNotRunning,
  isPrepared,
  isStreamOver,
} from './outcomes';
import { newRetryKey, type Transport } from './transport';
import type { DraftEvent, FollowOptions, ReplyOutcome, ReplyResult } from '../../domain/methods/types';

export function clarificationMethods(transport: Transport): ClarificationMethods {
  const routes = new Collection(transport, '/v1/clarifications');
  const methods: ClarificationMethods = {
    create: routes.create(),
    get: routes.get<Clarification>(isNotPending),
    list: routes.list(),
    answer: routes.command('answer', isDeliverySettled),
    decline: routes.command('decline', isDeliverySettled),
    cancel: routes.command('cancel'),
    delivery: routes.command('delivery'),
    async ask(body, { idempotencyKey = newRetryKey(), signal } = {}) {
      const { id } = await methods.create(body, { idempotencyKey, signal });
      const outcome = await methods.get(id, { waitS: Infinity, signal });
      if (outcome.delivery === null) return outcome;
      for (;;) {
        // Only one waiter may take a response. The key names this one, so that a repeated `ask` is the same waiter.
        const report = await methods.delivery(id, { state: 'confirmed', waiter: idempotencyKey }, { signal });
        if (!report.queued) return report;
        await routes.get(isDeliverySettled)(id, { waitS: Infinity, signal });
      }
    },
  };
  return methods;
}

const isFinished = (action: Pick<Action, 'status'>): boolean =>
  endsWait(action) && !['approved', 'submitted'].includes(action.status);

export function actionMethods(transport: Transport): ActionMethods {
  const routes = new Collection(transport, '/v1/actions');
  return {
    types: new Collection(transport, '/v1/action-types').list(),
    type: async (id, options) => transport.json({ method: 'GET', path: routes.pathOf(id, 'type') }, options),
    intents: new Collection(transport, '/v1/intents').create(),
    async create(body, options) {
      const sent = body?.executor ? { ...body, arguments: await cutArguments(body.arguments) } : body;
      return routes.create<Action>()(sent, options);
    },
    async get(id, { until, ...options } = {}) {
      let isDone = until === 'prepared' ? isPrepared : until === 'finished' ? isFinished : endsWait;
      if (options.waitS && !until) {
        const first = await routes.get<Action>()(id, options);
        if (endsWait(first)) return first;
        if (!isPrepared(first)) [until, isDone] = ['prepared', isPrepared];
      }
      return routes.get<Action>(isDone, { until })(id, options);
    },
    list: routes.list(),
    confirm: routes.command<Action>('confirm', isNotExecuting),
    decline: routes.command<Action>('decline', isNotExecuting),
    reply: routes.command<ReplyResult>('reply', ({ action }) => isNotExecuting(action)),
    amend: routes.command('amend'),
    cancel: routes.command('cancel'),
    begin: routes.command('begin'),
    report: async (id, body, options) => {
      const query = options?.waitS === 0 ? { wait: 0 } : undefined;
      return transport.json({ method: 'POST', path: routes.pathOf(id, 'report'), query, body }, options);
    },
    retry: routes.command<Action>('retry', endsWait),
    resolve: routes.command<Action>('resolve', endsWait),
  };
}

export function sessionMethods(transport: Transport): SessionMethods {
  const routes = new Collection(transport, '/v1/sessions');
  return {
    cancel: routes.command('cancel'),
    reply: routes.command<ReplyOutcome>('reply', ({ resource }) => !resource || isNotExecuting(resource)),
  };
}

export interface HttpRoomMethods extends RoomMethods {
  /** Each event after `after` as it comes, until the room closes. It reconnects by itself, and misses nothing. */
  follow(id: string, query?: { after?: number }, options?: FollowOptions): AsyncGenerator<RoomEvent>;
  /** Like `follow`, with the text that members are still writing. Drafts may be dropped. */
  followWithDrafts(
    id: string,
    query?: { after?: number },
    options?: FollowOptions,
  ): AsyncGenerator<RoomEvent | DraftEvent>;
}

export function roomMethods(transport: Transport): HttpRoomMethods {
  const routes = new Collection(transport, '/v1/rooms');
  const get = routes.get(isClosed);
  return {
    create: routes.create(),
    get,
    list: routes.list(),
    update: routes.command('', undefined, 'PATCH'),
    close: (id, options) => routes.command<Room>('', undefined, 'DELETE')(id, undefined, options),
    post: routes.command('messages'),
    events: async (id, query, options) =>
      transport.json<{ items: RoomEvent[] }>(
        { method: 'GET', path: routes.pathOf(id, 'events'), query },
        options,
        async ({ items }) => items.length > 0 || isClosed(await get(id, { signal: options?.signal })),
      ),
    async *follow(id, query = {}, options) {
      for await (const { data } of follow(transport, routes.pathOf(id, 'events'), query, options)) {
        yield JSON.parse(data) as RoomEvent;
      }
    },
    async *followWithDrafts(id, query, options) {
      const withDrafts = { ...query, drafts: true };
      for await (const { event, data } of follow(transport, routes.pathOf(id, 'events'), withDrafts, options)) {
        yield event === 'draft'
          ? { kind: 'draft', payload: JSON.parse(data) as DraftEvent['payload'] }
          : (JSON.parse(data) as RoomEvent);
      }
    },
    stop: routes.command('stop'),
    retry: routes.command('retry'),
    discard: routes.command('discard'),
    continue: routes.command('continue'),
  };
}

export function streamMethods(transport: Transport): StreamMethods {
  const routes = new Collection(transport, '/v1/streams');
  return {
    create: routes.create(),
    get: routes.get(isStreamOver),
    list: routes.list(),
    progress: routes.command('progress'),
    finish: routes.command<Stream>('finish', isStreamOver),
    stop: routes.command('stop'),
  };
}

export function channelMethods(transport: Transport): ChannelMethods {
  const routes = new Collection(transport, '/v1/channels');
  return {
    list: (options) => transport.json({ method: 'GET', path: '/v1/channels' }, options),
    get: routes.get(),
    detach: routes.command('detach'),
  };
}

export function subagentMethods(transport: Transport): SubagentMethods {
  const routes = new Collection(transport, '/v1/subagents');
  const methods: SubagentMethods = {
    agents: (options) => transport.json({ method: 'GET', path: '/v1/agents' }, options),
    create: routes.create(),
    get: routes.get<Subagent>(isNotRunning),
    list: routes.list(),
    cancel: routes.command('cancel'),
    async run(body, options) {
      const { id } = await methods.create(body, options);
      return methods.get(id, { waitS: Infinity, signal: options?.signal });
    },
  };
  return methods;
}
