import type { Client } from '@temporalio/client';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { statusOf, type CallOptions, type ParleyClient } from '../../client';
import { contextOf } from '../../client/parley-client';
import { Revocations } from '../../client/revocations';
import { checkBody } from '../../client/resources/commands';
import { admitted } from '../../config/sight';
import type { ParleyConfig } from '../../config';
import { notFound, ParleyError } from '../../domain/shared/errors';
import { isRecord } from '../../domain/shared/json';
import type { Resource } from '../../domain/shared/resource';
import { object, optional, type Shape } from '../../domain/shared/shape';
import { wantsEventStream } from './sse';
import type { Replies } from '../replies';
import { callerOf, scopeOf, shownTo, attributeToCaller, type Role } from '../access/roles';
import { fieldsOf, hangUpSignal, idempotencyKeyOf, MAX_BODY_BYTES, queryReader, waitSeconds } from './request';
import { ClockCheck } from './clock';
import { withinSessions } from '../access/session-prefix';
import { dated, hangUpIfRevoked, stillHolds, type Identity } from '../access/tokens';
import type { WebhookSpec } from './webhooks';

export const waitQuery = object({ wait: optional(waitSeconds) });

/** What a route's handler gets: the request, with its caller identified and its body and query validated. */
export interface Call<Body, Query> {
  /** The path's last parameter, whatever its name. */
  id: string;
  params: Record<string, string>;
  body: Body;
  query: Query;
  caller: Identity;
  /** For the client: the `Idempotency-Key`, `wait`, the caller's scope, and a signal for its hanging up. */
  options: CallOptions;
  request: FastifyRequest;
  reply: FastifyReply;
}

/** Describes a route once, for its access check, its validation, its handler's types and the OpenAPI document. */
export interface RouteSpec<Body = unknown, Query = unknown, Result extends keyof Replies = keyof Replies> {
  /** Such as `POST /v1/actions/:id/confirm`. */
  route: `${'GET' | 'POST' | 'PATCH' | 'DELETE'} /${string}`;
  /** The client's method, such as `actions.confirm`. */
  operation: string;
  summary: string;
  roles: readonly Role[];
  /** If it has a `by`, a person's subject is put there. */
  body?: Shape<Body>;
  query?: Shape<Query>;
  /** The type of a JSON reply. */
  result?: Result;
  /** Default: 200 for a GET, otherwise 200 and 202. */
  statuses?: number[];
  /** It can also answer as server-sent events, for which a person's token may come as `?access_token=`. */
  sse?: boolean;
  /** The media types of a reply that is not JSON. `handle` then sends it. */
  produces?: string[];
  /** Gives a client call's result, or undefined if it has taken over the reply. */
  handle(call: Call<Body, Query>): Promise<Replies[NoInfer<Result>] | undefined>;
}

export const CREATED = [200, 201];

/** Removes the client's `queued` mark, since over HTTP the status 202 says the same. */
function withoutQueued(result: object): object {
  const without = ({ queued: _queued, ...rest }: { queued?: unknown }): object => rest;
  const fields = Object.entries(without(result)) as [string, unknown][];
  const holdsResource = (name: string): boolean => name === 'action' || name === 'resource';
  return Object.fromEntries(
    fields.map(([name, value]) => [name, holdsResource(name) && isRecord(value) ? without(value) : value]),
  );
}

/** Turns each `RouteSpec` into a Fastify route, and keeps the specs for the OpenAPI document. */
export class Routes {
  readonly specs: RouteSpec[] = [];
  readonly webhooks: WebhookSpec[] = [];
  readonly revocations: Revocations;
  private readonly clock: ClockCheck;

  constructor(
    private readonly app: FastifyInstance,
    readonly temporal: Client,
    readonly parley: ParleyClient,
    readonly config: ParleyConfig,
    /** Aborts when the server starts to close. A reply that streams must end then. */
    readonly closing: AbortSignal,
  ) {
    this.revocations = new Revocations(contextOf(parley));
    this.clock = new ClockCheck(temporal, app.log);
  }

  /** A wait may outlast its caller's credential, or their place in a group. */
  private async checkAfterWait(caller: Identity, result: object): Promise<void> {
    if (!(await stillHolds(this.revocations, caller))) {
      throw new ParleyError({ code: 'unauthenticated', message: 'The token or login ended during the wait.' });
    }
    const scope = scopeOf(caller);
    if (scope && 'workflow_id' in result && !(await admitted(this.config, scope, result as Resource)))
      throw notFound('resource');
  }

  /** Declares a route that another service calls with no credential of ours. Its handler must check a signature. */
  addWebhook(spec: WebhookSpec): void {
    this.webhooks.push(spec);
  }

  add<Body = object, Query = object, Result extends keyof Replies = never>(spec: RouteSpec<Body, Query, Result>): void {
    this.specs.push(spec);
    const [method = '', url = ''] = spec.route.split(' ');
    const bodyShape = spec.body ?? (object({}) as Shape<Body>);
    const readQuery = queryReader(spec.query ?? (object({}) as Shape<Query>));
    const fields = fieldsOf(bodyShape);

    this.app.route({
      method,
      url,
      bodyLimit: MAX_BODY_BYTES,
      config: { parleyRoles: spec.roles, tokenInQuery: spec.sse },
      // A host's request log would hold the URL, and so the token.
      ...(spec.sse && { logLevel: 'warn' }),
      handler: async (request, reply) => {
        const receivedAt = Date.now();
        const query = readQuery(request);
        const waitS = isRecord(query) && typeof query.wait === 'number' ? query.wait : undefined;
        const staysOpen = method === 'GET' && (Boolean(waitS) || wantsEventStream(request));
        const caller = staysOpen ? await dated(this.revocations, callerOf(request)) : callerOf(request);
        const body = checkBody(bodyShape, attributeToCaller(caller, request.body, fields));
        const params = request.params as Record<string, string>;
        const id = Object.values(params).at(-1) ?? '';
        const options: CallOptions = {
          idempotencyKey: idempotencyKeyOf(request),
          waitS,
          signal: hangUpSignal(reply),
          scope: scopeOf(caller),
        };
        if (spec.sse) hangUpIfRevoked(this.revocations, caller, reply);
        const result: object | undefined = await withinSessions(
          this.parley,
          caller,
          { operation: spec.operation, id, body, query },
          () => spec.handle({ id, params, body, query, caller, options, request, reply }),
        );
        if (!result) return reply;
        if (method === 'GET' && options.waitS) await this.checkAfterWait(caller, result);
        const status = statusOf(result);
        if (status === 201 && 'workflow_id' in result) void this.clock.compare(String(result.workflow_id), receivedAt);
        if (method !== 'GET' && 'id' in result && 'status' in result) {
          request.log.info(
            { operation: spec.operation, resource: result.id, status: result.status, role: caller.role },
            'Served',
          );
        }
        // A connection kept alive would hold up a server that is closing.
        if (this.closing.aborted) void reply.header('connection', 'close');
        const shown = shownTo(request, status === 202 ? withoutQueued(result) : result);
        return reply.code(status).header('cache-control', 'no-store').send(shown);
      },
    });
  }
}
