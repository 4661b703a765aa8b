import { VERDICT_WAIT_S } from '../../domain/shared/commands';
import { cardsId } from '../../temporal/chat-ids';
import { Actions } from '../actions';
import { Clarifications } from '../clarifications';
import { resourcesOf, type FlowResources, type Decidable } from '../resources';
import { signalArgs, signalIfOpen } from './signals';
import type { CallOptions, Receipt } from '../../domain/calls';
import type { ClientContext } from '../context';
import { hash } from '../../temporal/hash';
import type { ConnectorChannel } from '../../config/connectors';
import { SESSION_GRANT_S } from '../../domain/actions/grants';
import { approversOf } from '../../domain/actions/resource';
import { audienceOf, isAction } from '../../domain/approvals/audience';
import { nameOnChannel } from '../../domain/chats/flow';
import { notFound, ParleyError } from '../../domain/shared/errors';
import type { Click } from '../../config/platforms/connector';
import { readButton, revisionOf, type Choice } from '../../connectors/shared/cards';
import { subjectOf } from './people';
import { PHRASES, type Phrases } from '../../connectors/shared/phrases';

/** How long a click that no worker has judged is followed, so that its sender can be told of a refusal. */
const LATE_VERDICT_S = 120;

/** What is left to do once Temporal has the click: to tell its sender what came of it. */
export type FollowUp = () => Promise<unknown>;

/** A person's press of a button. */
interface Press {
  by: string;
  choice: Choice;
}

/** Whether this person had made the same choice before, as with a double tap. */
function repeats(resource: Decidable, { by, choice }: Press): boolean {
  if (isAction(resource)) {
    return choice.kind === 'decline'
      ? resource.timeline.some((entry) => entry.event === 'declined' && entry.by === by)
      : choice.kind !== 'option' && choice.revision === revisionOf(resource) && approversOf(resource).includes(by);
  }
  const { status, response, questions } = resource;
  if (response?.by !== by) return false;
  if (choice.kind !== 'option') return status === 'declined';
  const [answer] = response.answers;
  const chosen = questions[0]?.options[choice.index]?.id;
  return chosen === undefined ? answer?.value === (choice.index === 0) : answer?.selected_options.join() === chosen;
}

/** Why a press changed nothing. Somebody whose earlier press counted is never told that their choice was lost. */
export function refusalText({ code, resource }: ParleyError, phrases: Phrases, press?: Press): string {
  if (press && resource && repeats(resource as Decidable, press)) return phrases.countedBefore;
  if (code === 'not_authorized' || code === 'forbidden') return phrases.notAllowed;
  if (code === 'stale') return phrases.stale;
  return code === 'not_active' || code === 'already_responded' || code === 'not_found'
    ? phrases.ended
    : phrases.unavailable;
}

/** Takes a channel's clicks to the questions and actions that they decide. */
export class Clicks {
  private readonly resources: FlowResources;
  private readonly phrases: Phrases;

  constructor(
    private readonly context: ClientContext,
    private readonly channel: ConnectorChannel,
  ) {
    this.resources = resourcesOf(context);
    this.phrases = PHRASES[channel.language];
  }

  /** Resolves once Temporal has the click, or it is known to change nothing. It needs no worker. */
  async take(click: Click): Promise<FollowUp> {
    const { context, channel, phrases } = this;
    const receipt = { id: hash('click', channel.name, click.id), at: Date.now() };
    const refuse = (text: string) => () => click.tell(text, false);

    const button = readButton(click.value);
    const cards = button && (await this.resources.cards.find({ workflowId: cardsId(button.key) }))?.resource;
    if (!button || !cards) return refuse(phrases.ended);
    const inThisChat = cards.cards.filter((card) => card.channel === channel.name && card.chat === click.chat);
    // The click proves that its card was shown, and says where, so a card of unknown fate can be updated from now on.
    const card = inThisChat.find((each) => each === cards.cards[button.number - (cards.forgotten ?? 0)]);
    if (card && card.status !== 'sent' && click.ref !== undefined) {
      await signalIfOpen(context, cards.workflow_id, 'found', signalArgs({ number: button.number, ref: click.ref }));
    }

    const inOrigin = inThisChat.some(({ origin }) => origin);
    const mapped = await subjectOf(context.config, channel, click.user).catch(() => null);
    // A lookup that fails must not hold up the channel's other updates.
    if (mapped === null) return refuse(phrases.unavailable);
    const subject = mapped ?? (inOrigin ? nameOnChannel(channel.name, click.user) : undefined);
    if (subject === undefined) return refuse(phrases.notAllowed);

    const resource = (await this.resources.read(cards.resource_id))?.resource;
    if (!resource) return refuse(phrases.ended);
    // A question with no `to` is for whoever can see its session, which here means the chat that it arose in.
    if (audienceOf(resource).anyone && !inOrigin) return refuse(phrases.notAllowed);

    const press = { by: subject, choice: button.choice };
    try {
      await this.send(resource, press, { storeAs: receipt });
    } catch (error) {
      // The platform delivers the click again if Temporal did not take it.
      if (!(error instanceof ParleyError) || error.code === 'unavailable') throw error;
      // The card may be out of date, so have it redrawn. After a Terminate, which sends no event, nothing else asks for that.
      if (error.status === 409) await signalIfOpen(context, cards.workflow_id, 'refresh', signalArgs({}));
      return refuse(refusalText(error, phrases, press));
    }
    return () => this.followUp(click, resource.id, receipt, press);
  }

  private send(resource: Decidable, { by, choice }: Press, options: CallOptions): Promise<Decidable> {
    const { id } = resource;
    const clarifications = new Clarifications(this.resources.clarifications);
    if (isAction(resource)) {
      if (choice.kind === 'option') throw notFound('option');
      const [actions, vote] = [new Actions(this.resources.actions), { by, revision: choice.revision }];
      if (choice.kind === 'allow') return actions.confirm(id, { ...vote, remember_s: SESSION_GRANT_S }, options);
      return actions[choice.kind](id, vote, options);
    }
    if (choice.kind === 'decline') return clarifications.decline(id, { by }, options);
    const [question] = resource.questions;
    if (question?.schema?.type === 'boolean' && choice.kind === 'option' && choice.index < 2) {
      const answers = [{ question_id: question.id, value: choice.index === 0 }];
      return clarifications.answer(id, { by, answers }, options);
    }
    const option = choice.kind === 'option' && question?.options[choice.index];
    if (!option) throw notFound('option');
    return clarifications.answer(
      id,
      { by, answers: [{ question_id: question.id, selected_options: [option.id] }] },
      options,
    );
  }

  private async followUp(click: Click, id: string, receipt: Receipt, press: Press): Promise<unknown> {
    const { phrases } = this;
    const resources = this.resources.flowOf(id);
    const isRefused = (error: unknown): error is ParleyError => error instanceof ParleyError && !!error.resource;
    try {
      // The click is stored, so a verdict that cannot be read just now is as good as one that has yet to come.
      const verdict = await resources.verdict(id, receipt, VERDICT_WAIT_S).catch((error: unknown) => {
        if (isRefused(error)) throw error;
      });
      if (verdict) return await click.tell(phrases.counted, true);
      // With no worker, the card does not change either.
      await click.tell(phrases.queued, false);
      return await resources.verdict(id, receipt, LATE_VERDICT_S);
    } catch (error) {
      if (!isRefused(error)) throw error;
      return click.tell(refusalText(error, phrases, press), false);
    }
  }
}
