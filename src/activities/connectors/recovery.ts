import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { canMove, firstNameOf, recordMove } from '../../client/chats/moves';
import { signalArgs, signalIfOpen } from '../../client/chats/signals';
import type { ClientContext } from '../../client/context';
import { resourcesOf } from '../../client/resources';
import type { ConnectorChannel } from '../../config/connectors';
import type { ChatMessage, ConnectorHost, Unusable } from '../../config/platforms/connector';
import { ballotOf } from '../../connectors/shared/cards';
import { PHRASES } from '../../connectors/shared/phrases';
import { cardsFlow } from '../../domain/cards/flow';
import type { Cards } from '../../domain/cards/state';
import { causeOf } from '../../domain/shared/failures';
import { RecentMap } from '../../domain/shared/recent-map';
import { hash } from '../../temporal/hash';
import { quote } from '../../temporal/list-index/query';
import { ChatStreams } from './chat-streams';

type Move = Parameters<NonNullable<ConnectorHost['moved']>>[0];
type OpenCard = Cards['cards'][number] & { workflowId: string };

const CALLS_AT_ONCE = 10;
/** A card that went just before its group moved is not yet listed, or known as sent. So it is looked for again after these. */
const LOOK_AGAIN_MS = [2000, 30_000];
/** How long the news of a move waits for the first look. It is delivered again if this process dies meanwhile. */
const FIRST_LOOK_MS = 3000;

/** Keeps people from waiting in silence when a platform has lost their click, moved their group, or sent the unusable. */
export class Recovery {
  /** Only the channel's owner records a move, so what it has read stays true. */
  private readonly names = new RecentMap<string>();

  constructor(
    private readonly context: ClientContext,
    private readonly channel: ConnectorChannel,
    private readonly log: ConnectorHost['log'],
  ) {}

  /** Parley's name for the chat that the platform now gives this id. */
  async nameOf(chat: string): Promise<string> {
    if (!canMove(this.channel, chat)) return chat;
    if (!this.names.has(chat)) {
      const name = await firstNameOf(this.context, this.channel, chat);
      // A move may have been recorded during the read.
      if (!this.names.has(chat)) this.names.set(chat, name);
    }
    return this.names.get(chat) ?? chat;
  }

  async follow({ from, to, lost, announced }: Move): Promise<void> {
    const { context, channel } = this;
    const name = await this.nameOf(from);
    if ((await this.nameOf(to)) !== name) await recordMove(context, channel, name, to);
    else if (!announced) return;
    this.names.set(to, name);
    const look = (): Promise<void> =>
      this.sendAgain(({ chat, ref }) => chat === name && ref !== undefined && lost(ref), to).catch((error: unknown) =>
        this.log.warn("Could not send a group's cards again", { channel: channel.name, cause: causeOf(error) }),
      );
    const timers = LOOK_AGAIN_MS.map((ms) => setTimeout(() => void look(), ms).unref());
    context.onClose(() => timers.forEach(clearTimeout));
    await Promise.race([look(), sleep(FIRST_LOOK_MS, undefined, { ref: false })]);
  }

  async turnAway({ id, chat, group }: Pick<ChatMessage, 'id' | 'chat' | 'group'>, why: Unusable): Promise<void> {
    const { editNotRead, unusable } = PHRASES[this.channel.language];
    await this.say({ chat: await this.nameOf(chat), group }, id, why === 'edited' ? editNotRead : unusable[why]);
  }

  /** Sends one message to each chat that has a card whose click the gap may have lost. It is safe to repeat. */
  async askToClickAgain({ to }: { to: number }): Promise<void> {
    const cards = await this.openCards(({ at, cut }) => at < to && !cut);
    const chats = new Map(cards.map(({ chat }) => [chat, this.channel.connector.isGroup?.(chat) ?? true]));
    const text = PHRASES[this.channel.language].tapAgain;
    await pMap(chats, ([chat, group]) => this.say({ chat, group }, `gap:${hash(to, chat)}`, text), {
      concurrency: CALLS_AT_ONCE,
    });
  }

  private async say(address: { chat: string; group: boolean }, key: string, text: string): Promise<void> {
    await new ChatStreams(this.context, { channel: this.channel.name, ...address }).say(key, text);
  }

  private async sendAgain(matches: (card: OpenCard) => boolean, key: string): Promise<void> {
    const args = signalArgs({ remind: true }, { id: hash('move', this.channel.name, key), at: Date.now() });
    const workflowIds = new Set((await this.openCards(matches)).map(({ workflowId }) => workflowId));
    for (const workflowId of workflowIds) await signalIfOpen(this.context, workflowId, 'refresh', args);
  }

  /** The cards that may have been shown on this channel, and that still ask for a decision. */
  private async openCards(matches: (card: OpenCard) => boolean): Promise<OpenCard[]> {
    const resources = resourcesOf(this.context);
    const cardsOf = async (workflowId: string): Promise<OpenCard[]> => {
      const found = (await resources.cards.find({ workflowId }))?.resource;
      const shown = (found?.cards ?? [])
        .map((card) => ({ ...card, workflowId }))
        .filter(({ channel, decides }) => channel === this.channel.name && decides)
        .filter((card) => (card.status === 'sent' || card.status === 'unknown') && matches(card));
      const resource = found && shown.length > 0 ? (await resources.read(found.resource_id))?.resource : undefined;
      return resource ? shown.filter(({ turn }) => turn === ballotOf(resource)) : [];
    };
    return (await pMap(await this.cardsWorkflows(), cardsOf, { concurrency: CALLS_AT_ONCE })).flat();
  }

  private async cardsWorkflows(): Promise<string[]> {
    const ids: string[] = [];
    const { visibility, taskQueue } = this.context;
    const query = `WorkflowType = ${quote(cardsFlow.workflowType)} AND TaskQueue = ${quote(taskQueue)} AND ExecutionStatus = "Running"`;
    for await (const runs of visibility.runs(query)) ids.push(...runs.map(({ workflowId }) => workflowId));
    return ids;
  }
}
