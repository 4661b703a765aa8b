import { Collection } from './collection';
import {
  actionMethods,
  channelMethods,
  clarificationMethods,
  roomMethods,
  sessionMethods,
  streamMethods,
  subagentMethods,
  type HttpRoomMethods,
} from './flows';
import type * as methods from '../../domain/methods/interface';
import { auditMethods, erasureMethods, eventMethods, type HttpAuditMethods, type HttpEventMethods } from './journal';
import { toolMethods } from './tools';
import { Transport, type Method, type ParleyOptions } from './transport';
import type { Me, RequestOptions, TokenMethods } from '../../domain/methods/types';

/**
 * A client of Parley's REST API that needs only `fetch`. It has a method for each route, retries what is safe to
 * retry, and throws a refusal as a `ParleyError`.
 *
 * @example
 * const parley = new Parley({ url: 'http://localhost:7470', key: process.env.PARLEY_KEY });
 * const { response } = await parley.clarifications.ask({ session_id: 'chat-7', questions: [{ prompt: 'Which order?' }] });
 */
export class Parley implements methods.ParleyInterface {
  readonly clarifications: methods.ClarificationMethods;
  readonly actions: methods.ActionMethods;
  readonly pauses: methods.PauseMethods;
  readonly grants: methods.GrantMethods;
  readonly sessions: methods.SessionMethods;
  readonly rooms: HttpRoomMethods;
  readonly streams: methods.StreamMethods;
  readonly channels: methods.ChannelMethods;
  readonly subagents: methods.SubagentMethods;
  readonly events: HttpEventMethods;
  readonly audit: HttpAuditMethods;
  readonly erasures: methods.ErasureMethods;
  readonly links: methods.LinkMethods;
  readonly limits: methods.LimitMethods;
  readonly tools: methods.ToolMethods;
  readonly tokens: TokenMethods;
  readonly me: { get(options?: RequestOptions): Promise<Me> };
  private readonly transport: Transport;

  constructor(options: ParleyOptions) {
    const transport = new Transport(options);
    const under = (name: string): Collection => new Collection(transport, `/v1/${name}`);
    this.transport = transport;
    this.clarifications = clarificationMethods(transport);
    this.actions = actionMethods(transport);
    const remove = (name: string) => (id: string, options?: RequestOptions) =>
      under(name).command<{ id: string }>('', undefined, 'DELETE')(id, undefined, options);
    this.pauses = {
      create: under('pauses').create(),
      list: (options) => transport.json({ method: 'GET', path: '/v1/pauses' }, options),
      delete: remove('pauses'),
    };
    this.grants = { list: under('grants').list(), delete: remove('grants') };
    this.sessions = sessionMethods(transport);
    this.rooms = roomMethods(transport);
    this.streams = streamMethods(transport);
    this.channels = channelMethods(transport);
    this.links = { create: under('links').create() };
    this.limits = { list: under('limits').list() };
    this.subagents = subagentMethods(transport);
    this.events = eventMethods(transport);
    this.audit = auditMethods(transport);
    this.erasures = erasureMethods(transport);
    this.tools = toolMethods(transport);
    this.tokens = { create: under('tokens').create(), revoke: under('tokens/revoke').create() };
    this.me = { get: (options) => this.request('GET', '/v1/me', {}, options) };
  }

  /** Calls any JSON route, with the retries and errors of the other methods. `waitS` is sent once, as `wait`. */
  request<T extends object>(
    method: Method,
    path: string,
    { query, body }: { query?: object; body?: unknown } = {},
    options?: RequestOptions,
  ): Promise<T> {
    if (!path.startsWith('/'))
      return Promise.reject(new TypeError('The path must begin with a slash, as /v1/me does.'));
    return this.transport.json<T>({ method, path, query, body }, options, () => true);
  }

  /** Does nothing, since this client holds nothing open. It lets the same code close either client. */
  async close(): Promise<void> {}
}
