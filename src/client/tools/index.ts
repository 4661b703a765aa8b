import { setTimeout as pause } from 'node:timers/promises';
import { isOffered } from '../../config/action-form';
import { createActionBody, type CreateAction } from '../../domain/actions/bodies';
import {
  awaitsCaller,
  hasOutcome,
  isProvisional,
  isUnconfirmed,
  type Action,
  type Customer,
} from '../../domain/actions/resource';
import { shownRunner } from '../../domain/actions/shown';
import type { ActionTypes } from '../../domain/actions/state';
import { isActionId, withEarlier } from '../../domain/calls/repeats';
import { fingerprint, readRequest } from '../../domain/clarifications/request';
import type { Clarification, ClarificationRequest } from '../../domain/clarifications/resource';
import type { ClarificationTypes } from '../../domain/clarifications/state';
import { badRequest, isRefusal, ParleyError } from '../../domain/shared/errors';
import { isRecord } from '../../domain/shared/json';
import { parse } from '../../domain/shared/shape';
import { oneLine } from '../../domain/shared/text';
import { readActionArguments, readArguments } from '../../tools/arguments';
import {
  actionNamed,
  actionTool,
  ASK_USER,
  askUserTool,
  toolCallBody,
  toolQuery,
  WAIT,
  waitArguments,
  waitTool,
} from '../../tools/definitions';
import { readAskArguments } from '../../tools/questions';
import {
  actionResult,
  asRecovered,
  asRepeated,
  asSuspended,
  clarificationResult,
  pendingResult,
  refusalResult,
} from '../../domain/tools/results';
import type { ToolCall, ToolDefinition, ToolQuery, ToolResult } from '../../domain/tools/types';
import type { Actions } from '../actions';
import type { Clarifications } from '../clarifications';
import { admit } from '../proposals';
import { statusOf, type CallOptions } from '../../domain/calls';
import { hash } from '../../temporal/hash';
import type { Resources } from '../resources/resources';
import { suspendTurn } from '../suspend';
import { isOpen } from '../twins';
import { earlierAnswer, repeatedResult } from './earlier';
import { startInTurn, type Started } from './turns';
import { checkBody } from '../resources/commands';

/** The question or the action that a call waits for. */
interface StartedCall {
  id: string;
  /** The action as it was found or made. */
  action?: Action;
  /** The question, likewise. */
  question?: Clarification;
  recovered: boolean;
  repeated?: boolean;
  /** The search for the answer to the same question, asked a little earlier. */
  earlier?: Promise<ToolResult | undefined>;
  /** For an action that is a repeat: the result of its twin, and whether the repeat is yet to be confirmed. */
  twin?: { result: ToolResult; unconfirmed: boolean };
}

/** The options of one tool call. */
export interface ToolCallOptions extends CallOptions {
  /** Hears of each error that became a result, so that its `cause`, which the model is never told, can be logged. */
  onError?: (error: ParleyError) => void;
}

function startedCallOf({ resource, ...marks }: Started<Clarification | Action>): StartedCall {
  return { id: resource.id, ...marks };
}

/** What goes on everything that a call creates. */
function turnOf({ turn_id, suspend, metadata, caller }: ToolCall): Pick<ToolCall, 'turn_id' | 'suspend' | 'metadata'> {
  return { turn_id, suspend, metadata: (metadata ?? caller?.metadata) && { ...metadata, ...caller?.metadata } };
}

/** A caller that runs its own tool follows the action by itself. */
function resultForRunner({ action, recovered }: StartedCall, runner: string | undefined): ToolResult | undefined {
  if (!action) return undefined;
  const { id, status, idempotency_key } = action;
  if (status === 'executing' && runner !== undefined && action.runner === runner && !recovered)
    return { status, id, idempotency_key, instruction: 'Run the tool now, and report its outcome.' };
  return recovered ? asRecovered(actionResult(action), action) : actionResult(action);
}

function wordingOfQuestions({ questions }: ClarificationRequest): unknown {
  return questions.map(({ prompt, options }) => [prompt, options.map(({ label }) => label)]);
}

/** Questions and actions as tools for a model. MCP, REST and the framework adapters all come here. */
export class Tools {
  private isClosed = false;

  constructor(
    private readonly flows: { clarifications: Clarifications; actions: Actions },
    private readonly resources: { clarifications: Resources<ClarificationTypes>; actions: Resources<ActionTypes> },
  ) {
    resources.actions.context.onClose(() => void (this.isClosed = true));
  }

  /** `GET /v1/tools`: `ask_user`, the actions that this customer is offered, and `wait`. */
  async list(query: ToolQuery = {}): Promise<{ items: ToolDefinition[] }> {
    const { customer_id: id, customer_type: type, suspend } = parse(toolQuery, query);
    return { items: this.definitions(id === undefined ? undefined : { id, type }, suspend) };
  }

  /**
   * `POST /v1/tools/:name`. It waits up to `waitS` for the outcome, and then says `pending`. A refusal that the model
   * caused comes back as a result with the status `error`. An unknown tool, a bad body and an outage are thrown.
   */
  async call(name: string, body: ToolCall, options: ToolCallOptions = {}): Promise<ToolResult> {
    const call = checkBody(toolCallBody, body);
    const deadline = Date.now() + (options.waitS ?? 0) * 1000;
    const start = this.starterOf(name, call, options);
    try {
      const startedCall = await start();
      // The earlier result is only a help: it may neither fail this call nor make it overrun.
      const earlier = startedCall.earlier?.catch(() => undefined);
      const { twin, repeated } = startedCall;
      // A repeat says `pending` at once, since its caller may only have lost the twin's result.
      const outcome =
        (call.suspend ? await this.suspend(startedCall, call, deadline, options) : undefined) ??
        (call.caller && resultForRunner(startedCall, call.caller.runner && (await shownRunner(call.caller.runner)))) ??
        (await this.waitFor(startedCall, call.session_id, twin?.unconfirmed ? 0 : deadline, options));
      const result = repeated && !['pending', 'executing'].includes(outcome.status) ? asRepeated(outcome) : outcome;
      if (!earlier) return withEarlier(result, twin?.result);
      const tooLate = pause(Math.min(Math.max(0, deadline - Date.now()), 10_000), undefined, { ref: false });
      return withEarlier(result, await Promise.race([earlier, tooLate]));
    } catch (error) {
      if (!(error instanceof ParleyError) || error.status >= 500) throw error;
      options.onError?.(error);
      return refusalResult(error, call.session_id);
    }
  }

  private definitions(customer: Customer | undefined, suspend = false): ToolDefinition[] {
    const { config } = this.resources.actions.context;
    const offered = (config.actions ?? []).filter((action) => customer && isOffered(action, customer.type));
    const options = { mayBePending: !suspend };
    const tools = [askUserTool(options), ...offered.map((action) => actionTool(config, action, options))];
    return suspend ? tools : [...tools, waitTool()];
  }

  private starterOf(name: string, call: ToolCall, { idempotencyKey }: CallOptions): () => Promise<StartedCall> {
    const { session_id, customer, caller } = call;
    const turn = turnOf(call);
    if (caller) {
      if (!customer) throw badRequest('customer', 'is needed with `caller`');
      const proposal = { ...caller, ...turn, session_id, code: name, customer, executor: 'caller' };
      return () =>
        this.propose(
          checkBody(createActionBody, { ...proposal, arguments: call.arguments ?? {} }),
          call,
          idempotencyKey,
        );
    }
    if (name === ASK_USER) return () => this.ask(call, idempotencyKey);
    if (name === WAIT)
      return async () => ({ id: readWaitArguments(call.arguments), recovered: call.recovered ?? false });

    const action = actionNamed(this.resources.actions.context.config, name);
    if (action && customer && isOffered(action, customer.type)) {
      const proposal = { ...turn, session_id, code: action.code, customer };
      const read = (): unknown => ({ ...proposal, arguments: readActionArguments(action, call.arguments) });
      return () => this.propose(checkBody(createActionBody, read()), call, idempotencyKey);
    }
    const known = this.definitions(customer).map((tool) => tool.name);
    const hint = action && !customer ? ' An action needs a customer.' : '';
    const message = `There is no tool "${oneLine(name, 64)}" here. The tools are: ${known.join(', ')}.${hint}`;
    throw new ParleyError({ code: 'not_found', message });
  }

  private async ask(call: ToolCall, idempotencyKey: string | undefined): Promise<StartedCall> {
    const { clarifications } = this.flows;
    const body = {
      session_id: call.session_id,
      customer: call.customer,
      ...turnOf(call),
      ...readAskArguments(call.arguments),
    };
    if (call.turn_id === undefined) {
      const asked = await clarifications.create(body, { idempotencyKey });
      return { id: asked.id, recovered: false, earlier: earlierAnswer(clarifications, asked) };
    }
    const request = readRequest(body);
    const started = await startInTurn(this.resources.clarifications, {
      sessionId: call.session_id,
      turnId: call.turn_id,
      tool: [ASK_USER],
      seen: call.seen,
      // A question that 0.2.0 stored has no customer.
      isSameAs: ({ resource }) => fingerprint({ customer: call.customer, ...resource }) === fingerprint(request),
      wording: wordingOfQuestions(request),
      wordingOf: wordingOfQuestions,
      create: (key) => clarifications.create(body, { idempotencyKey: key }),
    });
    return { ...startedCallOf(started), question: started.resource };
  }

  private async propose(body: CreateAction, call: ToolCall, idempotencyKey: string | undefined): Promise<StartedCall> {
    const { session_id, customer, code } = body;
    // Validating first means that wrong arguments are corrected, and never taken for a rewording.
    const admission = await admit(this.resources.actions, body);
    const args = admission.arguments;
    const isThisProposal = (other: Action): boolean =>
      [other.proposed_arguments, other.arguments].some(
        (theirs) => hash(other.session_id, other.customer, theirs) === hash(session_id, customer, args),
      );

    const create = async (key: string | undefined): Promise<Action> => {
      try {
        // A caller's own tool has no schema here, and `create` may cut its arguments before it admits them.
        if (body.executor) return await this.flows.actions.create(body, { idempotencyKey: key });
        return await this.flows.actions.createAdmitted(body, admission, key);
      } catch (error) {
        // The same proposal is still open under another key, as from an earlier turn. This call joins it.
        const open = isRefusal(error, 'duplicate_action') && (error.resource as Action);
        if (open && isThisProposal(open)) return open;
        throw error;
      }
    };
    if (call.turn_id === undefined) return this.withTwin({ resource: await create(idempotencyKey), recovered: false });
    const { digest } = this.resources.actions.plan(body, {}).options;
    const started = await startInTurn(this.resources.actions, {
      sessionId: session_id,
      turnId: call.turn_id,
      tool: [code, customer.id],
      seen: call.seen,
      // The digest still matches when a schema's default differs each time.
      isSameAs: ({ resource, start }) => start.digest === digest || isThisProposal(resource),
      isSpent: async (earlier) => !isOpen(earlier) && (await this.actedSince(earlier.resource, call)),
      wording: args,
      wordingOf: (earlier) => earlier.proposed_arguments,
      create,
    });
    return this.withTwin(started);
  }

  /**
   * Whether this run has had the result of `action`, and that of another action after it. Two that were suspended
   * together are each called again for their outcomes, so there the other must have been proposed after this one ended.
   */
  private async actedSince({ id, timeline }: Action, { seen = [], suspend }: ToolCall): Promise<boolean> {
    const later = seen.includes(id) ? seen.slice(seen.lastIndexOf(id) + 1).filter(isActionId) : [];
    if (!suspend) return later.length > 0;
    for (const other of later.reverse()) {
      // `seen` is the application's, and may name an action that is gone.
      const action = await this.resources.actions.get(other).catch((error: unknown) => {
        if (!isRefusal(error, 'not_found')) throw error;
      });
      if (action && action.created_at >= (timeline.at(-1)?.at ?? '')) return true;
    }
    return false;
  }

  /** Leaves the turn to `turn.ready`, unless the call can give an outcome by `deadline` with nobody asked. */
  private async suspend(
    started: StartedCall,
    call: ToolCall,
    deadline: number,
    { signal }: CallOptions,
  ): Promise<ToolResult | undefined> {
    const { actions, clarifications } = this.resources;
    const { id, recovered } = started;
    const scope = { sessionIds: [call.session_id], ids: [] };
    const turn = { turn_id: call.turn_id ?? '', metadata: call.metadata };
    const leave = (result: ToolResult, resource: Action | Clarification): ToolResult => {
      const marked = result.status === 'pending' ? asSuspended(result) : result;
      return recovered ? asRecovered(marked, resource) : marked;
    };
    if (!isActionId(id)) {
      const asked = started.question ?? (await clarifications.get(id, { scope }));
      if (asked.status !== 'pending' || (await suspendTurn(clarifications, asked, turn))) return undefined;
      return leave(clarificationResult(asked), asked);
    }
    const isReady = (action: Action): boolean => hasOutcome(action) || awaitsCaller(action);
    const needsNoWait = (action: Action): boolean =>
      isReady(action) || action.status === 'awaiting_confirmation' || action.paused === true;
    const waitS = this.isClosed ? 0 : Math.max(0, deadline - Date.now()) / 1000;
    let { action } = started;
    if (call.caller && action?.status === 'executing') return undefined;
    if (!action || !needsNoWait(action)) action = await actions.get(id, { scope, signal, waitS }, () => needsNoWait);
    // The turn is given this outcome now, and must hear of the next.
    if (isProvisional(action)) await suspendTurn(actions, action, { ...turn, told: action.status });
    if (isReady(action)) return undefined;
    const ended = await suspendTurn(actions, action, turn);
    return leave(actionResult(ended ?? action), action);
  }

  private async withTwin(started: Started<Action>): Promise<StartedCall> {
    const result = await repeatedResult(this.flows.actions, started.resource);
    const twin = result && { result, unconfirmed: isUnconfirmed(started.resource) };
    return { ...startedCallOf(started), action: started.resource, twin };
  }

  /** Waits for a clarification or an action of this session, until `deadline` or until the client closes. */
  private async waitFor(
    startedCall: StartedCall,
    sessionId: string,
    deadline: number,
    { signal, onError }: ToolCallOptions,
  ): Promise<ToolResult> {
    const scope = { sessionIds: [sessionId], ids: [] };
    const waitS = this.isClosed ? 0 : Math.max(0, deadline - Date.now()) / 1000;
    try {
      const { resource, result } = await this.read(startedCall.id, sessionId, { scope, signal, waitS });
      return startedCall.recovered ? asRecovered(result, resource) : result;
    } catch (error) {
      if (!isRefusal(error, 'unavailable')) throw error;
      onError?.(error);
      // The model must keep the id, or it would ask again.
      const result = pendingResult(startedCall.id, 'The outcome could not be read just now.');
      return startedCall.recovered ? { ...result, recovered: true } : result;
    }
  }

  private async read(
    id: string,
    sessionId: string,
    options: CallOptions,
  ): Promise<{ resource: Clarification | Action; result: ToolResult }> {
    const { clarifications, actions } = this.flows;
    if (isActionId(id)) {
      const resource = await actions.get(id, { ...options, until: 'outcome' });
      return { resource, result: actionResult(resource) };
    }
    const resource = await clarifications.get(id, options);
    if (resource.delivery === null) return { resource, result: clarificationResult(resource) };
    // The waiter is the session, so that a call repeated after a lost result is not taken for a rival.
    const taken = await clarifications.delivery(id, { state: 'confirmed', waiter: `mcp_${hash(sessionId)}` });
    const isOurs = statusOf(taken) === 200;
    return { resource, result: isOurs ? clarificationResult(taken) : pendingResult(id, 'A response is on its way.') };
  }
}

function readWaitArguments(given: unknown): string {
  const args = readArguments(given);
  return parse(waitArguments, { id: isRecord(args) ? args.id : args }).id.trim();
}
