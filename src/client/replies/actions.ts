import { findAction, settingsOf } from '../../config/action-form';
import type { ReplyToAction } from '../../domain/actions/bodies';
import type { Action } from '../../domain/actions/resource';
import { DEFAULT_SETTINGS, type ActionTypes } from '../../domain/actions/state';
import { changeOpenStage, openStageOf } from '../../domain/approvals/stages';
import type { TypedReply } from '../../domain/approvals/typed-reply';
import { readReply, type Decision } from '../../domain/replies';
import { causeOf } from '../../domain/shared/failures';
import { isRecord, type Json } from '../../domain/shared/json';
import { callHost } from '../../config/deadline';
import { statusOf, withStatus, type CallOptions } from '../../domain/calls';
import { commandId } from '../resources/commands';
import type { Reading } from '../../temporal/reading';
import { throughGroups, type Resources } from '../resources/resources';
import type { Stamp, Votes } from '../votes';
import { earlierVerdict, stampFor, unlessNotWaiting, waitsFor, wasShownBefore, type Offer } from './offers';
import type { ReplyOutcome, ReplyResult } from '../../domain/calls/results';

const DECISIONS = ['confirm', 'decline'] as const;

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

/** Reads what a person typed to an action, and casts the vote that it amounts to. */
export class ActionReplies {
  constructor(
    private readonly resources: Resources<ActionTypes>,
    private readonly votes: Votes,
  ) {}

  reply(id: string, body: ReplyToAction, options: CallOptions): Promise<ReplyResult> {
    const stamp = { at: Date.now() };
    return this.votes.asVoter(id, options, (scoped) =>
      this.resources.watch(id, scoped, ({ reading }) => this.sendTyped(reading, body, scoped, stamp)),
    );
  }

  prepareOffer(id: string, reply: TypedReply, options: CallOptions): Promise<Offer> {
    const { resources } = this;
    return throughGroups(resources, id, options, (scoped) =>
      resources.watch(id, scoped, async ({ resource, reading }) => {
        const current = resource.approval?.revision ?? 1;
        const { by, operator, signed_in, channel, revision = current } = reply;
        // Without a policy, only the host's hook knows whom it allows besides the customer.
        const hookDecides =
          resource.status === 'awaiting_confirmation' && !resource.approval && resource.custom_authorization;
        const waitsNow = hookDecides || (await waitsFor(resources.context, asReceived(resource, reply), by));
        const waits = waitsNow && revision === current && wasShownBefore(resource, reply);

        const send = async (text = reply.text): Promise<ReplyOutcome> => {
          const body = { text, by, operator, signed_in, channel, revision };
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
    const { resource, result } = await this.votes.send(action.id, name, body, options, stamp);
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
}
