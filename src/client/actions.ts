import { isOffered } from '../config/action-form';
import { compileInput } from '../config/arguments';
import {
  actionCommands,
  createActionBody,
  intentBody,
  MAX_ARGUMENT_BYTES,
  proposalBody,
  type AmendAction,
  type BeginAction,
  type CancelAction,
  type CreateAction,
  type DeclineAction,
  type MatchIntent,
  type ReplyToAction,
  type ReportAction,
  type ResolveAction,
  type RespondToAction,
  type RetryAction,
} from '../domain/actions/bodies';
import type { PromisedPolicy, StartSettings } from '../domain/actions/work';
import { whyAttemptNeeded, whyStaleAttempt } from '../domain/actions/recovery';
import {
  endsWait,
  hasOutcome,
  isUnconfirmed,
  isProvisional,
  type Action,
  type ActionStatus,
  type Repeat,
} from '../domain/actions/resource';
import { agreesWith, whyNotReporter, whyNotRunning } from '../domain/actions/runner';
import { cutArguments, promptFor, shownRunner } from '../domain/actions/shown';
import type { ActionTypes } from '../domain/actions/state';
import { whyDecided } from '../domain/actions/waiting';
import type { TypedReply } from '../domain/approvals/typed-reply';
import { isRetryKey } from '../domain/calls/repeats';
import { VERDICT_WAIT_S } from '../domain/shared/commands';
import { isRefusal, notFound, ParleyError, type Refusal } from '../domain/shared/errors';
import type { Json, JsonObject } from '../domain/shared/json';
import { parse } from '../domain/shared/shape';
import { AtOnce } from './at-once';
import { withNotifications } from './notifications';
import { admit, refuseRoundedNumbers, type Admission } from './proposals';
import { lookUpActions } from './refs';
import { statusOf, withStatus, type CallOptions } from '../domain/calls';
import { ActionReplies } from './replies/actions';
import { checkBody, commandId } from './resources/commands';
import { hash } from '../temporal/hash';
import { actionListQuery, type ActionListQuery } from '../domain/actions/lists';
import type { ListPage } from '../domain/journal/lists';
import { setMark } from '../temporal/marks';
import { throughGroups, type Resources } from './resources/resources';
import type { Start } from './resources/start';
import { suspendTurn } from './suspend';
import { claimAmongTwins } from './twins';
import type { Offer } from './replies/offers';
import { Votes } from './votes';
import type { ActionType, ReplyResult } from '../domain/calls/results';

interface Proposing {
  proposer?: BeginAction;
  admission?: Admission;
}

/** Parley's own keys, for a retry, a turn or a step, do not come again once Temporal has forgotten them. */
const isLasting = (key?: string): boolean =>
  key !== undefined && !isRetryKey(key) && !/^(turn|step)_[\da-f]{32}$/.test(key);

/** Such an action's key is marked in Temporal, or it would pay again if it came after retention with the database away. */
const mayAskNobody = (policy?: PromisedPolicy): boolean =>
  policy?.kind === 'hook' || (policy?.kind === 'fixed' && policy.stages.length === 0);

const isPrepared = ({ status }: Action): boolean => status !== 'preparing';

const isFinished = (action: Action): boolean => endsWait(action) && !['approved', 'submitted'].includes(action.status);

/** True where no runner will ever begin. */
const isOver = (action: Action): boolean => hasOutcome(action) && !isProvisional(action);

/** The number of attempts never falls, so a command for an earlier one can be refused with no worker. */
function whyOvertaken(action: Action, body: RetryAction): Refusal | undefined {
  return (body.attempt ?? Infinity) < action.attempts ? whyStaleAttempt(action, body) : undefined;
}

const RECOVERY = {
  repeatable: true,
  ends: true,
  // A run that a Reset has just made has yet to learn its attempt's `ref`, so a `ref` is left to the workflow.
  objection: (action: Action, body: RetryAction & Pick<ResolveAction, 'ref'>) =>
    whyOvertaken(action, body) ?? (body.ref && !action.ref ? undefined : whyAttemptNeeded(action, body)),
  awaits: endsWait,
};

/** An agent proposes a write, people confirm it, and it happens at most once. */
export class Actions {
  private readonly votes: Votes;
  private readonly replies: ActionReplies;
  private readonly atOnce: AtOnce;

  constructor(private readonly resources: Resources<ActionTypes>) {
    this.votes = new Votes(resources);
    this.replies = new ActionReplies(resources, this.votes);
    this.atOnce = new AtOnce(resources.context);
  }

  /** `GET /v1/action-types`. With no `customer_type`, it gives them all. */
  async types({ customer_type }: { customer_type?: string } = {}): Promise<{ items: ActionType[] }> {
    const { actions = [] } = this.resources.context.config;
    const items = actions
      .filter((action) => customer_type === undefined || isOffered(action, customer_type))
      .map(({ code, description, input }) => ({ code, description, input_schema: compileInput(input).jsonSchema }));
    return withStatus(200, { items });
  }

  /** `GET /v1/actions/:id/type`: what a form needs in order to amend this action. */
  async type(id: string, options?: CallOptions): Promise<ActionType> {
    const { code } = await this.get(id, { scope: options?.scope });
    const type = (await this.types()).items.find((each) => each.code === code);
    if (!type) throw notFound('action type');
    return type;
  }

  /** `POST /v1/intents`: the actions that this text plainly asks for, among those offered to the customer. */
  async intents(body: MatchIntent): Promise<{ matches: string[] }> {
    const { text, customer } = checkBody(intentBody, body);
    const offered = (this.resources.context.config.actions ?? []).filter((action) => isOffered(action, customer.type));
    try {
      return { matches: offered.filter((action) => action.matchIntent?.(text) === true).map(({ code }) => code) };
    } catch (cause) {
      throw new ParleyError({ code: 'unavailable', message: 'The text could not be matched.' }, { cause });
    }
  }

  /** Answers once the preview has run, or after 3 s with the action still `preparing`. */
  async create(body: CreateAction, options: CallOptions = {}): Promise<Action> {
    const { runner, lease_s, ...given } = checkBody(proposalBody, body);
    const request = given.executor
      ? parse(createActionBody, { ...given, arguments: await cutArguments(given.arguments) })
      : given;
    const proposer = runner === undefined ? undefined : { runner: await shownRunner(runner), lease_s };
    const action = await this.withPreview(await this.propose(request, options.idempotencyKey, { proposer }), options);
    const { turn_id, suspend, metadata } = request;
    const isCallers = action.executor && !isUnconfirmed(action) && !action.paused;
    if (!suspend || turn_id === undefined || isOver(action) || isCallers) return action;
    const told = isProvisional(action) ? action.status : undefined;
    return (await suspendTurn(this.resources, action, { turn_id, metadata, told })) ?? action;
  }

  /** @internal `create` for a tool call, which has checked the request and admitted its arguments already. */
  async createAdmitted(request: CreateAction, admission: Admission, idempotencyKey?: string): Promise<Action> {
    return this.withPreview(await this.propose(request, idempotencyKey, { admission }), {});
  }

  /**
   * With `waitS`, waits for the outcome. If the action is still `preparing`, the wait returns once its prompt is ready,
   * unless `until` is `outcome`.
   */
  async get(id: string, options: CallOptions = {}): Promise<Action> {
    const { until } = options;
    const goals = { prepared: isPrepared, outcome: endsWait, finished: isFinished };
    const goal = (first: Action): ((action: Action) => boolean) =>
      goals[until ?? (isPrepared(first) ? 'outcome' : 'prepared')];
    const action = await throughGroups(this.resources, id, options, (scoped) => this.resources.get(id, scoped, goal));
    return withNotifications(this.resources.context, action, options);
  }

  async list(query?: ActionListQuery, options?: CallOptions): Promise<ListPage<ActionStatus>> {
    const { ref, remembered, ...rest } = parse(actionListQuery, query);
    if (ref === undefined && !remembered) return this.resources.list(rest, options);
    return lookUpActions(this.resources, { ...rest, ref, remembered }, options);
  }

  /** Answers when the vote has counted. If it was the last one needed, `waitS` waits for the outcome. */
  async confirm(id: string, body: RespondToAction, options: CallOptions = {}): Promise<Action> {
    return this.votes.cast(id, 'confirm', checkBody(actionCommands.confirm, body), options);
  }

  async decline(id: string, body: DeclineAction, options: CallOptions = {}): Promise<Action> {
    return this.votes.cast(id, 'decline', checkBody(actionCommands.decline, body), options);
  }

  /** Takes a person's own words as a confirm or a decline. Anything unclear changes nothing. */
  async reply(id: string, body: ReplyToAction, options: CallOptions = {}): Promise<ReplyResult> {
    return this.replies.reply(id, checkBody(actionCommands.reply, body), options);
  }

  /** Replaces the arguments of an action that awaits confirmation. The open stage must then confirm the new revision. */
  async amend(id: string, body: AmendAction, options: CallOptions = {}): Promise<Action> {
    const checked = checkBody(actionCommands.amend, body);
    // Judging it stores the old and the new arguments several times.
    const rules = { objection: whyDecided, weight: () => 6 * MAX_ARGUMENT_BYTES, awaits: () => true };
    return this.votes.asVoter(id, options, async (scoped) => {
      return (await this.resources.send(id, 'amend', checked, scoped, rules)).resource;
    });
  }

  async cancel(id: string, body: CancelAction = {}, options?: CallOptions): Promise<Action> {
    return (await this.resources.send(id, 'cancel', body, options, { ends: true, objection: whyOvertaken })).resource;
  }

  async retry(id: string, body: RetryAction = {}, options?: CallOptions): Promise<Action> {
    return (await this.resources.send(id, 'retry', body, options, RECOVERY)).resource;
  }

  /** Asks for the right to run an action that its caller executes, or renews it. A `queued` result is no permission. */
  async begin(id: string, body: BeginAction, options: CallOptions = {}): Promise<Action> {
    const given = checkBody(actionCommands.begin, body);
    const checked = { ...given, runner: await shownRunner(given.runner) };
    const whyNot = (action: Action): Refusal | undefined => whyNotRunning(action, checked.runner);
    const objection = (action: Action): Refusal | undefined => (isOver(action) ? whyNot(action) : undefined);
    // Each is judged afresh, whatever its key, since an earlier permission may have lapsed.
    const fresh = { ...options, idempotencyKey: undefined };
    const { resource } = await this.resources.send(id, 'begin', checked, fresh, { repeatable: true, objection });
    const refusal = statusOf(resource) === 200 && whyNot(resource);
    if (refusal) throw new ParleyError(refusal, { resource });
    return resource;
  }

  /** Says what came of running an action. It counts however late it comes. `waitS: 0` waits for no worker. */
  async report(id: string, body: ReportAction, options: CallOptions = {}): Promise<Action> {
    const given = checkBody(actionCommands.report, body);
    // Any program may resolve an unknown outcome, so any may also find it pending, under the name that it is shown.
    const read = given.outcome === 'pending' && given.runner.startsWith('sha256:') ? await this.get(id) : undefined;
    const checked = read?.status === 'unknown_outcome' ? given : { ...given, runner: await shownRunner(given.runner) };
    const stored = options.waitS === 0 && !options.scope && (await this.atOnce.report(id, checked));
    if (stored) return stored;
    const objection = (action: Action): Refusal | undefined =>
      isOver(action) ? whyNotReporter(action, checked.runner) : undefined;
    const needsNoVerdict = (action: Action): boolean => options.waitS === 0 && !whyNotRunning(action, checked.runner);
    const rules = { ends: true, objection, needsNoVerdict, awaits: () => true };
    const send = async (): Promise<Action> =>
      (await this.resources.send(id, 'report', checked, options, rules)).resource;
    try {
      return await send();
    } catch (error) {
      const action = isRefusal(error, 'not_active') ? (error.resource as Action | undefined) : undefined;
      if (action?.runner !== checked.runner) throw error;
      if (agreesWith(action, checked)) return withStatus(200, action);
      if (action.status !== 'unknown_outcome') throw error;
      await this.resources.reopen(action.workflow_id, "To take its runner's report");
      return send();
    }
  }

  /** Also settles an action whose workflow an operator cancelled or terminated while its outcome was unknown. */
  async resolve(id: string, body: ResolveAction, options: CallOptions = {}): Promise<Action> {
    const checked = checkBody(actionCommands.resolve, body);
    const { workflow_id: workflowId } = await this.resources.get(id, { scope: options.scope });
    // A shared watch may not have seen the workflow's end yet, so this reads the history itself.
    const { resource, ending } = (await this.resources.find({ workflowId })) ?? {};
    if (!ending || resource?.status !== 'unknown_outcome') {
      return (await this.resources.send(id, 'resolve', checked, options, RECOVERY)).resource;
    }
    const stale = whyStaleAttempt(resource, checked) ?? whyAttemptNeeded(resource, checked);
    if (stale) throw new ParleyError(stale, { resource });
    const reopenedAt = await this.resources.reopen(workflowId, 'To resolve its unknown outcome');
    // The new run ignores a resolve that seems older than itself, as this one would if Temporal's clock is ahead.
    const stamp = {
      id: commandId('resolve', checked, true, options.idempotencyKey),
      at: Math.max(Date.now(), reopenedAt + 1000),
    };
    return (await this.resources.send(id, 'resolve', checked, options, { ...RECOVERY, stamp })).resource;
  }

  /** @internal */
  prepareOffer(id: string, reply: TypedReply, options: CallOptions): Promise<Offer> {
    return this.replies.prepareOffer(id, reply, options);
  }

  private async withPreview(action: Action, options: CallOptions): Promise<Action> {
    if (isPrepared(action)) return action;
    const prepared = await this.resources.get(action.id, { ...options, waitS: VERDICT_WAIT_S }, () => isPrepared);
    const isNew = statusOf(action) === 201;
    return withStatus(isNew && !isPrepared(prepared) ? 202 : statusOf(action), prepared);
  }

  private async propose(
    request: CreateAction,
    idempotencyKey: string | undefined,
    { proposer, admission }: Proposing,
  ): Promise<Action> {
    const { resources } = this;
    const plan = resources.plan(request, { idempotencyKey, sessionId: request.session_id });
    const mayGrant = proposer && this.atOnce.ask(request);
    const proposeNew = () => this.proposeNew(request, plan, idempotencyKey, { proposer, admission }, mayGrant);
    if (idempotencyKey === undefined) return proposeNew();
    const isLikelyNew = isRetryKey(idempotencyKey);
    const repeat = await resources.repeatOf(plan, { isLikelyNew });
    if (repeat || !isLikelyNew) return repeat ?? proposeNew();

    // The journal may be behind. Only a start finds that out, so Temporal is asked before a twin or a refusal is given.
    const action = await proposeNew().catch(async (error: unknown) => {
      const earlier = await resources.repeatOf(plan);
      if (!earlier) throw error;
      return earlier;
    });
    return action.workflow_id === plan.workflowId ? action : ((await resources.repeatOf(plan)) ?? action);
  }

  private async proposeNew(
    request: CreateAction,
    plan: Start,
    idempotencyKey: string | undefined,
    { proposer, admission }: Proposing,
    mayGrant: ReturnType<AtOnce['ask']>,
  ): Promise<Action> {
    const { resources } = this;
    refuseRoundedNumbers(request.metadata ?? {}, 'metadata');
    const { claim, arguments: args, repeatWindowS, known } = admission ?? (await admit(resources, request));
    const body = { ...request, arguments: args };
    const optionsWith = (repeats: Repeat | null, grantedAs?: string): Start['options'] => {
      const settings: StartSettings = { ...known, repeats, proposer, grantedAs };
      return { ...plan.options, claim, settings: settings as Json };
    };
    const result = await claimAmongTwins(resources, { repeatWindowS }, claim, {
      owner: plan.workflowId,
      sessionId: request.session_id,
      customerId: request.customer.id,
      input: (repeats) => [body, optionsWith(repeats)],
    });
    if (result.kind === 'taken') {
      if (resources.context.journal && isLasting(idempotencyKey) && mayAskNobody(known.promised))
        await setMark(resources.context, 'key', plan.workflowId);
      const deadline = result.repeats ? undefined : await mayGrant?.();
      const granted =
        deadline === undefined
          ? undefined
          : await this.grant({
              ...plan,
              body,
              deadline,
              options: optionsWith(null, promptFor(body.code, args, body.prompt)),
            });
      const created =
        granted ?? (await resources.create({ ...plan, body, options: optionsWith(result.repeats), awaited: true }));
      // A twin that met our claim may have finished the start for us.
      return idempotencyKey === undefined ? withStatus(201, created) : created;
    }

    const twin = result.by;
    const isSame = (theirs: JsonObject): boolean =>
      hash(twin.session_id, twin.customer, theirs) === hash(body.session_id, body.customer, args);
    const wantsNew = idempotencyKey !== undefined && !isRetryKey(idempotencyKey);
    if (!wantsNew && [twin.proposed_arguments, twin.arguments].some(isSame)) {
      return resources.existing(twin);
    }
    const message = `The same action is already ${twin.status}. Follow that one, and propose again only after it has ended.`;
    throw new ParleyError({ code: 'duplicate_action', message }, { resource: twin });
  }

  /** Undefined if Temporal did not confirm the start in time. A pause may have begun since, so a worker must decide. */
  private async grant(start: Start): Promise<Action | undefined> {
    try {
      // Its key has only just been looked up, and to wait for the database again would outdate the look for a pause.
      const created = await this.resources.create({ ...start, keyed: false });
      if (statusOf(created) === 201) this.atOnce.expectReport(created);
      return created;
    } catch (error) {
      if (error instanceof ParleyError && error.code === 'unavailable') return undefined;
      throw error;
    }
  }
}
