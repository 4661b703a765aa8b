import { activityInfo, log } from '@temporalio/activity';
import { tellChat } from '../../client/chats/signals';
import { mintLink } from '../../client/links';
import type { ClientContext } from '../../client/context';
import { resourcesOf, type Decidable } from '../../client/resources';
import { withinDeadline } from '../../config/deadline';
import { cardsKey } from '../../temporal/chat-ids';
import { isProvisional } from '../../domain/actions/resource';
import { hash } from '../../temporal/hash';
import { rpc } from '../../temporal/rpc';
import { admitted } from '../../config/sight';
import type { ConnectorsConfig } from '../../config/connectors';
import type { Card } from '../../config/platforms/connector';
import { drawCard, isSettled, statusLines, ballotOf, type DrawnCard } from '../../connectors/shared/cards';
import { TooLongError } from '../../connectors/shared/errors';
import { PHRASES, type Phrases } from '../../connectors/shared/phrases';
import { audienceOf, isAction } from '../../domain/approvals/audience';
import { holderOf } from '../../domain/approvals/sight';
import type { CardCall, CardOutcome, LookupProgress, ReadResult, ResourceSummary } from '../../domain/cards/state';
import { causeOf, classify } from '../../domain/shared/failures';
import { oneLine } from '../../domain/shared/text';
import { after } from '../../domain/shared/time';
import { isUncheckedReset } from '../streams/reset';
import { callingRun } from '../worker/service';
import type { ServedChannel } from './served-channel';
import { targetsOf } from './targets';

export interface CardActivities {
  parleyReadForCards(resourceId: string, knownRunIds: string[], lookup?: LookupProgress | null): Promise<ReadResult>;
  /** Sends or rewrites one card, once. A run that is not in `knownRunIds` was made by a Reset, and is sent nothing. */
  parleyCard(call: CardCall, knownRunIds: string[]): Promise<CardOutcome>;
}

/** A card that has been drawn, and is ready for its connector. */
interface PreparedCard {
  card: Card;
  cut: boolean;
  drawn: string;
}

const GONE: ResourceSummary = { turn: null, version: 'gone', hasOutcome: true, final: true };

function summaryOf(resource: Decidable, closed: boolean): ResourceSummary {
  const ballot = ballotOf(resource);
  const hasOutcome = isSettled(resource);
  const mayChange = isProvisional(resource) && (!closed || resource.status === 'unknown_outcome');
  return {
    turn: ballot,
    version: hash(ballot, statusLines(resource, PHRASES.en)),
    hasOutcome,
    final: hasOutcome && !mayChange,
  };
}

/**
 * Leaves a heartbeat in Temporal before anything is sent. If this worker dies without having left one, the card was
 * certainly not sent, and another worker may send it. The SDK's own `heartbeat()` does not wait until it is stored.
 */
async function recordSending({ temporal }: ClientContext): Promise<void> {
  await rpc(temporal, () => temporal.activity.heartbeat(activityInfo().taskToken, 'sending'));
}

/** What takes the place of a card whose reader may no longer see the resource. */
function withdrawnCard(resource: Decidable, phrases: Phrases): DrawnCard {
  const title = isAction(resource) ? phrases.action : phrases.question;
  return { title, body: phrases.notYours, status: [], buttons: [], cut: false };
}

const nameOf = ({ resourceId, number }: CardCall): string => `${resourceId} ${number}`;

/** Whether only an action's approvers read this card. The customer may be in the group where it arose. */
function isForStaff(resource: Decidable, { subject, origin, group, decides }: CardCall): boolean {
  if (!isAction(resource) || !resource.approval || subject === null || subject === resource.customer.id) return false;
  return !origin || (decides && !group);
}

/** Draws the card, and sends it when the chat's rate allows. Throws only before the platform has been called. */
async function drawAndSend(context: ClientContext, served: ServedChannel, call: CardCall): Promise<CardOutcome> {
  const { kind, resourceId, subject, number, turn: ballot } = call;
  const { connector, language } = served.channel;
  const { publicUrl }: ConnectorsConfig = context.config;
  const resource = (await resourcesOf(context).read(resourceId))?.resource;
  if (!resource || (kind === 'show' && ballotOf(resource) !== ballot) || (kind === 'tell' && !isSettled(resource)))
    return { kind: 'skipped' };

  const maySee =
    !call.withdrawn && (await admitted(context.config, holderOf(resource, subject, call.origin), resource));
  if (!maySee && kind !== 'update') return { kind: 'skipped' };

  const short = served.shortCards.has(nameOf(call));
  const { linkLabel, cut, ...card } = !maySee
    ? withdrawnCard(resource, PHRASES[language])
    : drawCard(resource, {
        key: cardsKey(context.taskQueue, resourceId),
        number,
        turn: ballot,
        decides: call.decides && (subject === null || !audienceOf(resource).excluded.includes(subject)),
        group: call.group,
        staff: isForStaff(resource, call),
        short,
        abilities: connector.cards,
        phrases: PHRASES[language],
        // A link acts as its subject, so it is never shown to a group.
        linkable: subject !== null && !call.group && publicUrl !== undefined,
      });
  if (call.reminds && ballotOf(resource) === ballot) card.title = PHRASES[language].reminder(card.title);
  const drawn = hash(card);
  if (drawn === call.drawn) return { kind: 'done', at: Date.now(), drawn };

  const takesTypedReplies = kind === 'show' && !connector.cards.links;
  const announce = (): Promise<void> => tellChat(context, call, 'card', { resource_id: resourceId });
  // Where the conversation is, a paused agent's slot may show the prompt long before the rate lets the card through.
  if (takesTypedReplies && call.origin) await announce();
  const edit = isSettled(resource) || !maySee ? 'answer' : 'refresh';
  const outcome = await served.withinRate(call.chat, 'card', kind === 'update' ? edit : undefined, async () => {
    if (takesTypedReplies && !call.origin) await announce();
    let link: Card['link'];
    if (linkLabel !== undefined && subject !== null && publicUrl !== undefined) {
      link = { label: linkLabel, url: (await mintLink(context, resource, { subject, baseUrl: publicUrl })).url };
    }
    if (kind !== 'update') await recordSending(context);
    return send(served, call, { card: { ...card, link }, cut, drawn });
  });
  if (!short && served.shortCards.has(nameOf(call))) return drawAndSend(context, served, call);
  return 'throttledUntil' in outcome ? { kind: 'throttled', until: outcome.throttledUntil, at: Date.now() } : outcome;
}

async function send(served: ServedChannel, call: CardCall, { card, cut, drawn }: PreparedCard): Promise<CardOutcome> {
  const { kind, chat, ref: earlier } = call;
  const { client } = served;
  const at = Date.now();
  try {
    const ref = await withinDeadline(after(at, call.timeoutS), async (signal) => {
      if (kind !== 'update') return client.show(chat, card, { signal, follows: kind === 'tell' ? earlier : undefined });
      await client.update?.(earlier ?? '', card, { signal });
      return earlier;
    });
    return { kind: 'done', at, ref: ref ?? undefined, cut, drawn };
  } catch (error) {
    if (error instanceof TooLongError) served.shortCards.set(nameOf(call), true);
    const until = served.noteFailure(chat, error, kind === 'update');
    if (until !== undefined) return { kind: 'throttled', until, at: Date.now() };
    const { outcome = 'unknown_outcome', message } = classify(error) ?? {};
    log.warn('A card was not confirmed', {
      channel: call.channel,
      resource: call.resourceId,
      call: kind,
      outcome,
      cause: causeOf(error),
    });
    return { kind: outcome, reason: oneLine(message || 'The platform did not confirm it.', 200) };
  }
}

export function cardActivities(
  clientContext: Promise<ClientContext>,
  servedOf: (name: string) => ServedChannel | undefined,
): CardActivities {
  return {
    async parleyReadForCards(resourceId, knownRunIds, lookup) {
      const context = await clientContext;
      const found = await resourcesOf(context).read(resourceId);
      const standing = found ? summaryOf(found.resource, found.closed) : GONE;
      const { turn } = standing;
      const from = turn !== null && (lookup?.turn === turn ? lookup : { turn, done: 0, failed: 0 });
      return {
        standing,
        ...(found && from ? await targetsOf(context, found.resource, from) : { targets: [] }),
        resetRunId: isUncheckedReset(knownRunIds) ? callingRun().runId : undefined,
      };
    },

    async parleyCard(call, knownRunIds) {
      if (call.kind !== 'update' && isUncheckedReset(knownRunIds)) {
        return { kind: 'unknown_outcome', reason: 'The workflow was reset, so this card may have been sent before.' };
      }
      const served = servedOf(call.channel);
      if (!served) return { kind: 'retryable_failed', reason: 'No worker serves the channel.' };
      if (call.kind === 'update' && !served.client.update)
        return { kind: 'refused', reason: 'Its cards cannot be rewritten.' };
      return drawAndSend(await clientContext, served, call).catch((error: unknown): CardOutcome => {
        log.warn('A card could not be drawn', {
          channel: call.channel,
          resource: call.resourceId,
          cause: causeOf(error),
        });
        return { kind: 'retryable_failed', reason: 'It could not be drawn.' };
      });
    },
  };
}
