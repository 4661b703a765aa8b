import { eventsFields, type EventsQuery } from '../../client/rooms';
import { listQuery } from '../../domain/journal/lists';
import type { Caller } from '../../config/auth';
import { createRoomBody, roomCommands as commands } from '../../domain/rooms/bodies';
import { roomFlow } from '../../domain/rooms/flow';
import { mentioned } from '../../domain/rooms/mentions';
import { badRequest, forbidden } from '../../domain/shared/errors';
import { flag, object, optional } from '../../domain/shared/shape';
import { EVERYONE, PROGRAMS, RESPONDERS, shownTo } from '../access/roles';
import { waitSeconds } from '../http/request';
import { CREATED, waitQuery, type Call, type Routes } from '../http/routes';
import { sendEventStream, wantsEventStream } from '../http/sse';

/** A key that has an `agents` list may neither seat nor mention any other agent. */
function checkAgents(caller: Caller, members: { agent: string }[]): void {
  const allowed = caller.role === 'agent' ? caller.agents : undefined;
  const other = allowed && members.find(({ agent }) => !allowed.includes(agent));
  if (other) throw forbidden(`This key may not run the agent "${other.agent}". Name it in the "agents" of the key.`);
}

/** `Last-Event-ID` comes before `after`, since a browser that reconnects sends its first URL again. */
function resumesAfter({ request, query }: Call<object, EventsQuery>): number {
  const header = request.headers['last-event-id'];
  if (!header) return query.after ?? 0;
  if (/^\d{1,15}$/.test(String(header))) return Number(header);
  throw badRequest('Last-Event-ID', 'must be the seq of an event');
}

async function streamEvents(
  { parley, closing }: Routes,
  call: Call<object, EventsQuery & { drafts?: boolean }>,
): Promise<undefined> {
  const { id, caller, request, reply } = call;
  const { scope } = call.options;
  const after = resumesAfter(call);
  // Refusals must come before the stream's headers.
  const ended = await parley.rooms.endsBy(id, after, { scope });
  // 204 is how a browser is told not to reconnect.
  if (ended) return void reply.code(204).send();
  await sendEventStream(reply, { closing, expiresAt: caller.expiresAt }, async function* (signal) {
    const follow = call.query.drafts ? 'followWithDrafts' : 'follow';
    for await (const item of parley.rooms[follow](id, { after }, { scope, signal })) {
      yield item.kind === 'draft'
        ? { event: 'draft', data: item.payload }
        : { id: item.seq, data: shownTo(request, item) };
    }
  });
}

export function roomRoutes(routes: Routes): void {
  const { rooms } = routes.parley;

  routes.add({
    route: 'POST /v1/rooms',
    operation: 'rooms.create',
    summary: 'Open a room for people and agents',
    roles: PROGRAMS,
    body: createRoomBody,
    result: 'Room',
    statuses: CREATED,
    async handle({ caller, body, options }) {
      checkAgents(caller, body.members);
      return rooms.create(body, options);
    },
  });

  routes.add({
    route: 'GET /v1/rooms',
    operation: 'rooms.list',
    summary: 'List rooms',
    roles: EVERYONE,
    query: listQuery(roomFlow.statuses),
    result: 'RoomsListResult',
    handle: ({ query, options }) => rooms.list(query, options),
  });

  routes.add({
    route: 'GET /v1/rooms/:id',
    operation: 'rooms.get',
    summary: 'Read a room, or wait for it to close',
    roles: EVERYONE,
    query: waitQuery,
    result: 'Room',
    handle: ({ id, options }) => rooms.get(id, options),
  });

  routes.add({
    route: 'PATCH /v1/rooms/:id',
    operation: 'rooms.update',
    summary: 'Change the roster or the settings, for discussions yet to begin',
    roles: ['service'],
    body: commands.update,
    result: 'Room',
    handle: ({ id, body, options }) => rooms.update(id, body, options),
  });

  routes.add({
    route: 'DELETE /v1/rooms/:id',
    operation: 'rooms.close',
    summary: 'Close a room, which stays readable with its transcript',
    roles: PROGRAMS,
    result: 'Room',
    handle: ({ id, options }) => rooms.close(id, options),
  });

  routes.add({
    route: 'POST /v1/rooms/:id/messages',
    operation: 'rooms.post',
    summary: 'Post a message, which starts a discussion in its thread',
    roles: EVERYONE,
    body: commands.post,
    result: 'RoomsPostResult',
    statuses: [...CREATED, 202],
    async handle({ id, body, caller, options }) {
      const { role } = caller;
      if (role === 'agent' && !body.scheduled) throw forbidden('An agent may not post as a person. Set scheduled.');
      if (role === 'person' && body.scheduled) throw forbidden('A person may not post as a schedule.');
      if (role === 'agent' && caller.agents)
        checkAgents(caller, mentioned(body.text ?? '', (await rooms.get(id)).members));
      return rooms.post(id, body, options);
    },
  });

  routes.add({
    route: 'GET /v1/rooms/:id/events',
    operation: 'rooms.events',
    summary: 'Read the log, wait for more, or follow it as server-sent events',
    roles: EVERYONE,
    query: object({ ...eventsFields, wait: optional(waitSeconds), drafts: optional(flag) }),
    result: 'RoomsEventsResult',
    sse: true,
    handle(call) {
      const { after, limit } = call.query;
      return wantsEventStream(call.request)
        ? streamEvents(routes, call)
        : rooms.events(call.id, { after, limit }, call.options);
    },
  });

  routes.add({
    route: 'POST /v1/rooms/:id/stop',
    operation: 'rooms.stop',
    summary: 'End the discussions under way, in one thread or in all',
    roles: EVERYONE,
    body: commands.stop,
    result: 'Room',
    handle: ({ id, body, options }) => rooms.stop(id, body, options),
  });

  for (const [name, summary] of [
    ['retry', 'Try a deferred turn again'],
    ['discard', 'Give up a deferred turn'],
  ] as const) {
    routes.add({
      route: `POST /v1/rooms/:id/${name}`,
      operation: `rooms.${name}`,
      summary,
      roles: RESPONDERS,
      body: commands[name],
      result: 'Room',
      handle: ({ id, body, options }) => rooms[name](id, body, options),
    });
  }

  routes.add({
    route: 'POST /v1/rooms/:id/continue',
    operation: 'rooms.continue',
    summary: 'Give a bounded discussion a fresh budget',
    roles: RESPONDERS,
    body: commands.continue,
    result: 'Room',
    handle: ({ id, body, options }) => rooms.continue(id, body, options),
  });
}
