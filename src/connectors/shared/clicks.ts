import {
  cardsId,
  ConnectorResources,
  signalArgs,
  signalIfOpen,
  type Decidable,
  type Receipt,
} from '../../client/connectors';
import { VERDICT_WAIT_S } from '../../client/shared/commands';
import type { ClientContext } from '../../client/shared/context';
import { hash } from '../../client/shared/hash';
import type { ConnectorChannel } from '../../config/connectors';
import { audienceOf, isAction } from '../../domain/approvals/audience';
import { nameOnChannel } from '../../domain/chats/flow';
import type { Verdict } from '../../domain/shared/commands';
import type { ErrorCode } from '../../domain/shared/errors';
import type { Click } from '../connector';
import { readButton, revisionOf, turnOf, voteOn, type Choice } from './cards';
import { subjectOf } from './people';
import { PHRASES, type Phrases } from './phrases';

/** How long a click that no worker has judged is followed, so that its sender can be told of a refusal. */
const LATE_VERDICT_S = 120;
/** Past this many refusals on one resource, strangers' clicks are not sent on, so they cannot fill its history. */
const MAX_REFUSALS = 500;

interface Command {
  name: string;
  body: object;
}

/** What is left to do once Temporal has the click: to tell its sender what came of it. */
export type FollowUp = () => Promise<unknown>;

export function refusalText(code: ErrorCode, phrases: Phrases): string {
  if (code === 'not_authorized' || code === 'forbidden') return phrases.notAllowed;
  if (code === 'stale') return phrases.stale;
  return code === 'not_active' || code === 'already_responded' || code === 'not_found'
    ? phrases.ended
    : phrases.unavailable;
}

function commandFor(resource: Decidable, choice: Choice, by: string): Command | undefined {
  if (isAction(resource))
    return choice.kind === 'option' ? undefined : { name: choice.kind, body: voteOn(resource, by, choice.revision) };
  if (choice.kind !== 'option') return choice.kind === 'decline' ? { name: 'decline', body: { by } } : undefined;
  const [question] = resource.questions;
  const option = question?.options[choice.index];
  return (
    option && { name: 'answer', body: { by, answers: [{ question_id: question.id, selected_options: [option.id] }] } }
  );
}

/** Takes a channel's clicks to the questions and actions that they decide. */
export class Clicks {
  private readonly resources: ConnectorResources;
  private readonly phrases: Phrases;

  constructor(
    private readonly context: ClientContext,
    private readonly channel: ConnectorChannel,
  ) {
    this.resources = ConnectorResources.of(context);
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
    const card = inThisChat.find((each) => each === cards.cards[button.number]);
    if (card && card.status !== 'sent' && click.ref !== undefined) {
      await signalIfOpen(context, cards.workflow_id, 'found', signalArgs({ number: button.number, ref: click.ref }));
    }

    const inOrigin = inThisChat.some(({ origin }) => origin);
    const mapped = await subjectOf(context.config, channel, click.user).catch(() => null);
    // A lookup that fails must not hold up the channel's other updates.
    if (mapped === null) return refuse(phrases.unavailable);
    const subject = mapped ?? (inOrigin ? nameOnChannel(channel.name, click.user) : undefined);
    if (subject === undefined) return refuse(phrases.notAllowed);

    const found = await this.resources.read(cards.resource_id);
    if (!found) return refuse(phrases.ended);
    const { resource, verdicts } = found;
    const earlier = verdicts.find(({ id }) => id === receipt.id);
    if (earlier) return () => this.tellVerdict(click, earlier);

    const { choice } = button;
    const command = commandFor(resource, choice, subject);
    const stale = choice.kind !== 'option' && choice.revision !== revisionOf(resource);
    if (!command || stale || turnOf(resource) === null) {
      // The card is out of date, so have it redrawn. After a Terminate, which sends no event, nothing else has asked for that.
      await signalIfOpen(context, cards.workflow_id, 'refresh', signalArgs({}));
      return refuse(stale && turnOf(resource) !== null ? phrases.stale : phrases.ended);
    }
    const flooded =
      verdicts.length >= MAX_REFUSALS &&
      !cards.cards.some((each) => each.subject === subject) &&
      !(isAction(resource) && subject === resource.customer.id);
    // A question with no `to` is for whoever can see its session, which here means the chat that it arose in.
    if (flooded || (audienceOf(resource).anyone && !inOrigin)) return refuse(phrases.notAllowed);

    await found.signal(command.name, signalArgs(command.body, receipt));
    return () => this.followUp(click, resource.id, receipt);
  }

  private tellVerdict(click: Click, { refusal }: Verdict): Promise<unknown> {
    return click.tell(refusal ? refusalText(refusal.code, this.phrases) : this.phrases.counted, !refusal);
  }

  private followUp(click: Click, id: string, receipt: Receipt): Promise<unknown> {
    return this.resources.flowOf(id).watch(id, {}, async (watch) => {
      const verdict = (): Verdict | undefined =>
        [...watch.reading.applied, ...watch.reading.refused].find((each) => each.id === receipt.id);
      await watch.until(() => verdict() !== undefined, VERDICT_WAIT_S);
      const toldQueued = !verdict() && !watch.closed;
      if (toldQueued) {
        await click.tell(this.phrases.queued, true);
        await watch.until(() => verdict() !== undefined, LATE_VERDICT_S);
      }
      const judged = verdict();
      if (!judged) return watch.closed && click.tell(this.phrases.ended, false);
      return (!toldQueued || judged.refusal) && this.tellVerdict(click, judged);
    });
  }
}
