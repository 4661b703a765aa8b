import { actionFlow } from '../../domain/actions/flow';
import { reportedAt, type Action } from '../../domain/actions/resource';
import type { ActionTypes } from '../../domain/actions/state';
import { cardsFlow } from '../../domain/cards/flow';
import type { CardsTypes } from '../../domain/cards/state';
import { chatFlow, type ChatTypes } from '../../domain/chats/flow';
import { clarificationFlow } from '../../domain/clarifications/flow';
import type { Clarification } from '../../domain/clarifications/resource';
import type { ClarificationTypes } from '../../domain/clarifications/state';
import { roomFlow, type RoomTypes } from '../../domain/rooms/flow';
import { VERDICT_WAIT_S } from '../../domain/shared/commands';
import type { FlowTypes } from '../../domain/shared/flow';
import { addressOf } from '../../domain/shared/ids';
import type { StreamTypes } from '../../domain/streams/decide';
import { streamFlow } from '../../domain/streams/flow';
import { subagentFlow } from '../../domain/subagents/flow';
import type { SubagentTypes } from '../../domain/subagents/state';
import type { Reading } from '../../temporal/reading';
import type { ClientContext } from '../context';
import { Resources } from './resources';

/** What a card can show. */
export type Decidable = Action | Clarification;

/** A runner need not wait for its report's verdict. Whoever reads next does, for as long as the runner would have. */
function reportDueS(reading: Reading<ActionTypes>): number {
  const at = reportedAt(reading);
  return at === undefined ? 0 : VERDICT_WAIT_S - Math.max(Date.now() - at, 0) / 1000;
}

/** One `Resources` for each flow, so that everybody who waits on a workflow shares one watch of it. */
export class FlowResources {
  readonly actions: Resources<ActionTypes>;
  readonly clarifications: Resources<ClarificationTypes>;
  readonly rooms: Resources<RoomTypes>;
  readonly streams: Resources<StreamTypes>;
  readonly subagents: Resources<SubagentTypes>;
  readonly cards: Resources<CardsTypes>;
  readonly chats: Resources<ChatTypes>;

  constructor(context: ClientContext) {
    this.actions = new Resources(context, actionFlow, reportDueS);
    this.clarifications = new Resources(context, clarificationFlow);
    this.rooms = new Resources(context, roomFlow);
    this.streams = new Resources(context, streamFlow);
    this.subagents = new Resources(context, subagentFlow);
    this.cards = new Resources(context, cardsFlow);
    this.chats = new Resources(context, chatFlow);
  }

  /** The actions or the clarifications, whichever `id` is one of. */
  flowOf(id: string): Resources<FlowTypes> {
    const resources = id.startsWith(actionFlow.prefix) ? this.actions : this.clarifications;
    return resources as unknown as Resources<FlowTypes>;
  }

  /** Undefined if Temporal has no question or action with this id. */
  async read(id: string): Promise<{ resource: Decidable; closed: boolean } | undefined> {
    const resources = this.flowOf(id);
    const address = addressOf(resources.flow, id);
    const reading = address && (await resources.find(address));
    if (!reading) return undefined;
    return { resource: reading.current as Decidable, closed: reading.ending !== undefined };
  }
}

const byContext = new WeakMap<ClientContext, FlowResources>();

export function resourcesOf(context: ClientContext): FlowResources {
  const resources = byContext.get(context) ?? new FlowResources(context);
  byContext.set(context, resources);
  return resources;
}
