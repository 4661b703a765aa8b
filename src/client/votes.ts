import { findAction, settingsOf } from '../config/action-form';
import type { DeclineAction, ReplyToAction } from '../domain/actions/bodies';
import { whyStaleRevision } from '../domain/actions/requests';
import { approversOf, endsWait, type Action } from '../domain/actions/resource';
import { DEFAULT_SETTINGS, type ActionTypes } from '../domain/actions/state';
import { whyDecided } from '../domain/actions/waiting';
import { LARGE_BYTES } from '../domain/actions/work';
import { changeOpenStage, openStageOf } from '../domain/approvals/stages';
import type { TypedReply } from '../domain/approvals/typed-reply';
import { readReply, type Decision } from '../domain/replies';
import { ParleyError, type Refusal } from '../domain/shared/errors';
import { causeOf } from '../domain/shared/failures';
import { isRecord, type Json } from '../domain/shared/json';
import { jsonBytes } from '../domain/shared/text';
import { namesCovering } from '../config/groups';
import { callHost } from '../config/deadline';
import type { BaseContext } from '../temporal/context';
import { statusOf, withStatus, type CallOptions } from '../domain/calls';
import { commandId } from './resources/commands';
import type { Reading } from '../temporal/reading';
import { isNotFound, throughGroups, type Resources, type Sent } from './resources/resources';
import { earlierVerdict, stampFor, unlessNotWaiting, waitsFor, wasShownBefore, type Offer } from './replies/offers';
import type { ReplyOutcome, ReplyResult } from '../domain/calls/results';

type VoteName = 'confirm' | 'decline' | 'reply';
type Stamp = { id?: string; at: number };

const DECISIONS = ['confirm', 'decline'] as const;

/** The revision never falls, so a vote on an earlier one can be refused with no worker. */
function whyOvertaken(action: Action, { revision = Infinity }: DeclineAction): Refusal | undefined {
  const isOld = revision < (action.approval?.revision ?? 1);
  return whyDecided(action) ?? (isOld ? whyStaleRevision(action, 'confirm', revision) : undefined);
}

const VOTE = {
  // Those whom it waits for get a higher backlog limit, so that a flood of denied votes cannot lock them out.
  ends: (action: Action, { by }: { by: string }, context: BaseContext) =>
    by === action.customer.id || waitsFor(context, action, by),
  // An authorization hook is called with the whole proposal, which is stored unless it is large.
  weight: (action: Action): number => Math.min(jsonBytes([action.arguments, action.metadata]), LARGE_BYTES),
  objection: whyOvertaken,
  // Other people may take days, so a vote that leaves the action waiting for them is answered at once.
  awaits: (action: Action): boolean => action.status === 'awaiting_confirmation' || endsWait(action),
};

function decisionIn(result: Json | undefined): Decision | undefined {
  return isRecord(result) ? (result.decision as Decision) : undefined;
}

/** Those whom a stage escalates to were shown nothing before that, so an earlier message of theirs is not for it. */
function asReceived(action: Action, { received_at }: TypedReply): Action {
  const { approval } = action;
  const escalatesAt = approval && openStageOf(approval)?.escalates_at;
  if (!approval || !escalatesAt || !received_at || Date.parse(received_at) >= Date.parse(escalatesAt)) return action;
  return { ...action, approval: changeOpenStage(approval, { escalated: false }) };
}

/** Sends people's confirmations, declines and typed replies to actions. */
export class Votes {
  constructor(private readonly resources: Resources<ActionTypes>) {}

  /** Somebody whom only a later stage or an escalation names cannot read the action yet, but is told why it is too early. */
  async asVoter<Result>(
    id: string,
    options: CallOptions,
    call: (options: CallOptions) => Promise<Result>,
  ): Promise<Result> {
    const subject = options.scope?.subject;
    try {
      return await throughGroups(this.resources, id, options, call);
    } catch (error) {
      if (!isNotFound(error) || subject === undefined) throw error;
      const { approval, status } = await this.resources.get(id);
      const stages = status === 'awaiting_confirmation' ? (approval?.stages ?? []) : [];
      const named = stages.flatMap(({ by, escalates_to }) => [...by, ...escalates_to]);
      if ((await namesCovering(this.resources.context.config, subject, named)).length === 0) throw error;
      throw new ParleyError({ code: 'not_authorized', message: 'This action does not wait for this person yet.' });
    }
  }

  cast(id: string, name: 'confirm' | 'decline', body: DeclineAction, options: CallOptions): Promise<Action> {
    const stamp = { at: Date.now() };
    return this.asVoter(id, options, async (scoped) => (await this.send(id, name, body, scoped, stamp)).resource);
  }

  reply(id: string, body: ReplyToAction, options: CallOptions): Promise<ReplyResult> {
    const stamp = { at: Date.now() };
    return this.asVoter(id, options, (scoped) =>
      this.resources.watch(id, scoped, ({ reading }) => this.sendTyped(reading, body, scoped, stamp)),
    );
  }

  prepareOffer(id: string, reply: TypedReply, options: CallOptions): Promise<Offer> {
    const { resources } = this;
    return throughGroups(resources, id, options, (scoped) =>
      resources.watch(id, scoped, async ({ resource, reading }) => {
        const current = resource.approval?.revision ?? 1;
        const { by, operator, channel, revision = current } = reply;
        // Without a policy, only the host's hook knows whom it allows besides the customer.
        const hookDecides =
          resource.status === 'awaiting_confirmation' && !resource.approval && resource.custom_authorization;
        const waitsNow = hookDecides || (await waitsFor(resources.context, asReceived(resource, reply), by));
        const waits = waitsNow && revision === current && wasShownBefore(resource, reply);

        const send = async (text = reply.text): Promise<ReplyOutcome> => {
          const body = { text, by, operator, channel, revision };
          const result = await this.sendTyped(reading, body, scoped, stampFor(reply, options) ?? { at: Date.now() });
          return withStatus(statusOf(result), { decision: result.decision, resource: result.action });
        };
        const earlier = decisionIn(earlierVerdict(reading.applied, reply, options)?.result);
        return { resource, earlier, waits, waitsNow, send: (text) => send(text).catch(unlessNotWaiting) };
      }),
    );
  }

  private async sendTyped(
    { current: action, applied }: Reading<ActionTypes>,
    body: ReplyToAction,
    options: CallOptions,
    stamp: Stamp,
  ): Promise<ReplyResult> {
    const { config } = this.resources.context;
    const definition = findAction(config, action.code);
    const read = readReply(body.text, definition ? settingsOf(config, definition) : config);
    // A repeat keeps its first interpretation, since the action has moved on and a model may answer differently.
    const earlier = DECISIONS.find((each) => applied.some(({ id }) => id === commandId(each, body, false, undefined)));
    // The workflow has the last word on what the word lists say, since it keeps the lists that it began with.
    const name =
      (definition ?? action.executor) && read === 'unclear'
        ? (earlier ?? (await this.interpret(action, body)))
        : 'reply';
    if (name === 'unclear') return withStatus(200, { decision: name, action });
    const { resource, result } = await this.send(action.id, name, body, options, stamp);
    const decision = decisionIn(result) ?? (name === 'reply' ? read : name);
    return withStatus(statusOf(resource), { decision, action: resource });
  }

  private async interpret({ id, code, status, prompt }: Action, { text }: ReplyToAction): Promise<Decision> {
    const { config } = this.resources.context;
    const { interpretReply = config.interpretReply, timeoutS = DEFAULT_SETTINGS.timeoutS } =
      findAction(config, code) ?? {};
    if (!interpretReply || status !== 'awaiting_confirmation' || text.trim() === '') return 'unclear';
    try {
      const decision = await callHost(timeoutS, (signal) => interpretReply({ text, prompt: prompt ?? '', signal }));
      return decision === 'confirm' || decision === 'decline' ? decision : 'unclear';
    } catch (error) {
      const fields = { action: id, cause: causeOf(error) };
      this.resources.context.log?.warn('interpretReply failed, so the reply stays unclear', fields);
      return 'unclear';
    }
  }

  private send(
    id: string,
    name: VoteName,
    body: DeclineAction,
    options: CallOptions,
    stamp: Stamp,
  ): Promise<Sent<Action>> {
    return this.resources.watch(id, options, async ({ resource }) => {
      // A vote that an amendment has cleared has the same id when it is sent again, and must not pass for a repeat.
      const wasCleared =
        (body.revision ?? 1) < (resource.approval?.revision ?? 1) && !approversOf(resource).includes(body.by);
      const stale = name === 'confirm' && wasCleared && whyStaleRevision(resource, name, body.revision);
      if (stale) throw new ParleyError(whyDecided(resource) ?? stale, { resource });
      const salt = name === 'reply' && wasCleared ? `_${resource.approval?.revision}` : '';
      const { at, id: ownId = commandId(name, body, false, undefined) + salt } = stamp;
      return this.resources.send(id, name, body, options, { ...VOTE, stamp: { id: ownId, at } });
    });
  }
}
