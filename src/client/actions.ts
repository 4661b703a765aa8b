import { compileInput } from '../config/arguments';
import {
  actionCommands,
  createActionBody,
  intentBody,
  type CreateAction,
  type MatchIntent,
  type ReplyToAction,
  type ResolveAction,
  type RespondToAction,
} from '../domain/actions/bodies';
import { whyDecided } from '../domain/actions/confirmation';
import { readReply, type Decision } from '../domain/actions/replies';
import { hasOutcome, type Action, type ActionStatus } from '../domain/actions/resource';
import type { ActionTypes } from '../domain/actions/state';
import { ParleyError } from '../domain/shared/errors';
import { isRecord, type JsonObject } from '../domain/shared/json';
import { parse } from '../domain/shared/shape';
import { jsonBytes } from '../domain/shared/text';
import { admit, findAction, isOffered, isOpen, settingsOf } from './proposals';
import { statusOf, withStatus, type CallOptions } from './shared/call';
import { takeClaim } from './shared/claims';
import { VERDICT_WAIT_S } from './shared/commands';
import { hash } from './shared/hash';
import type { ListPage, ListQuery } from './shared/list';
import type { Resources } from './shared/resources';
import type { Start } from './shared/start';

export interface ActionType {
  code: string;
  description: string;
  input_schema: JsonObject;
}

export interface ReplyResult {
  decision: Decision;
  action: Action;
}

const isPrepared = ({ status }: Action): boolean => status !== 'preparing';

/** Strangers' denied attempts may fill the backlog, and the customer still gets through. */
const RESPONSE = {
  ends: ({ customer }: Action, { by }: RespondToAction): boolean => by === customer.id,
  // An authorization hook is called with the whole proposal.
  weight: (action: Action): number => jsonBytes([action.arguments, action.metadata]),
  objection: whyDecided,
  awaits: hasOutcome,
};
const RECOVERY = { repeatable: true, ends: true, awaits: hasOutcome };

/** An agent proposes a write, the customer confirms it, and it happens at most once. */
export class Actions {
  constructor(private readonly resources: Resources<ActionTypes>) {}

  /** `GET /v1/action-types`. With no `customer_type`, it gives them all. */
  async types({ customer_type }: { customer_type?: string } = {}): Promise<{ items: ActionType[] }> {
    const { actions = [] } = this.resources.context.config;
    const items = actions
      .filter((action) => customer_type === undefined || isOffered(action, customer_type))
      .map(({ code, description, input }) => ({ code, description, input_schema: compileInput(input).jsonSchema }));
    return withStatus(200, { items });
  }

  /** `POST /v1/intents`: the actions that this text plainly asks for, among those offered to the customer. */
  async intents(body: MatchIntent): Promise<{ matches: string[] }> {
    const { text, customer } = parse(intentBody, body);
    const offered = (this.resources.context.config.actions ?? []).filter((action) => isOffered(action, customer.type));
    try {
      return { matches: offered.filter((action) => action.matchIntent?.(text) === true).map(({ code }) => code) };
    } catch (cause) {
      throw new ParleyError({ code: 'unavailable', message: 'The text could not be matched.' }, { cause });
    }
  }

  /** Answers once the preview has run, or after 3 s with the action still `preparing`. */
  async create(body: CreateAction, options: CallOptions = {}): Promise<Action> {
    const action = await this.propose(parse(createActionBody, body), options.idempotencyKey);
    if (isPrepared(action)) return action;
    const prepared = await this.resources.get(action.id, { ...options, waitS: VERDICT_WAIT_S }, () => isPrepared);
    const isNew = statusOf(action) === 201;
    return withStatus(isNew && !isPrepared(prepared) ? 202 : statusOf(action), prepared);
  }

  /** A wait that begins at `preparing` ends with that. Any other ends at an outcome. */
  get(id: string, options?: CallOptions): Promise<Action> {
    return this.resources.get(id, options, (first) => (isPrepared(first) ? hasOutcome : isPrepared));
  }

  list(query?: ListQuery<ActionStatus>, options?: CallOptions): Promise<ListPage<ActionStatus>> {
    return this.resources.list(query, options);
  }

  /** Answers when execution is claimed, or with `waitS` at the outcome. */
  async confirm(id: string, body: RespondToAction, options?: CallOptions): Promise<Action> {
    return (await this.resources.send(id, 'confirm', body, options, RESPONSE)).resource;
  }

  async decline(id: string, body: RespondToAction, options?: CallOptions): Promise<Action> {
    return (await this.resources.send(id, 'decline', body, options, RESPONSE)).resource;
  }

  /** Takes the customer's own words as a confirm or a decline. Anything unclear changes nothing. */
  async reply(id: string, body: ReplyToAction, options: CallOptions = {}): Promise<ReplyResult> {
    const { text } = parse(actionCommands.reply, body);
    const { config } = this.resources.context;
    const current = await this.resources.get(id, { scope: options.scope });
    const definition = findAction(config, current.code);
    const expected = readReply(text, definition ? settingsOf(config, definition) : config);
    if (definition && expected === 'unclear') return { decision: 'unclear', action: current };

    // The workflow has the last word, with the lists that it began with.
    const awaits = (action: Action): boolean => action.status === 'awaiting_confirmation' || hasOutcome(action);
    const { resource, result } = await this.resources.send(id, 'reply', body, options, { ...RESPONSE, awaits });
    const decision = isRecord(result) ? (result.decision as Decision) : expected;
    return withStatus(statusOf(resource), { decision, action: resource });
  }

  async cancel(id: string, body: object = {}, options?: CallOptions): Promise<Action> {
    return (await this.resources.send(id, 'cancel', body, options, { ends: true })).resource;
  }

  async retry(id: string, body: object = {}, options?: CallOptions): Promise<Action> {
    return (await this.resources.send(id, 'retry', body, options, RECOVERY)).resource;
  }

  async resolve(id: string, body: ResolveAction, options?: CallOptions): Promise<Action> {
    return (await this.resources.send(id, 'resolve', body, options, RECOVERY)).resource;
  }

  private async propose(request: CreateAction, idempotencyKey: string | undefined): Promise<Action> {
    const { resources } = this;
    const plan = resources.plan(request, { idempotencyKey, sessionId: request.session_id });
    const repeat = idempotencyKey === undefined ? undefined : await resources.repeatOf(plan);
    if (repeat) return repeat;

    const { action, claim, arguments: args } = await admit(resources, request);
    const { timeoutS, reconciles } = settingsOf(resources.context.config, action);
    const body = { ...request, arguments: args };
    const start: Start = { ...plan, body, options: { ...plan.options, claim, settings: { timeoutS, reconciles } } };
    const twin = (await takeClaim(resources, claim, { owner: start.workflowId, input: [body, start.options] }, isOpen))
      ?.resource;
    if (!twin) {
      const created = await resources.create(start);
      // A twin that met our claim may have finished the start for us.
      return idempotencyKey === undefined ? withStatus(201, created) : created;
    }

    const identity = (each: Action | CreateAction): string => hash(each.session_id, each.customer, each.arguments);
    if (idempotencyKey === undefined && identity(twin) === identity(body)) return withStatus(200, twin);
    const message = `The same action is already ${twin.status}. Follow that one, and propose again only after it has ended.`;
    throw new ParleyError({ code: 'duplicate_action', message }, { resource: twin });
  }
}
