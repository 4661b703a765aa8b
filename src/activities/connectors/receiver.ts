import { getClient } from '@temporalio/activity';
import { signalArgs, signalIfOpen, startCards } from '../../client/chats/signals';
import type { Decidable } from '../../client/resources';
import { cardsId, cardsKey, chatOfRoom } from '../../temporal/chat-ids';
import { hash } from '../../temporal/hash';
import { connectorChannels, hasPeople } from '../../config/connectors';
import { ballotOf } from '../../connectors/shared/cards';
import { audienceOf } from '../../domain/approvals/audience';
import type { ParleyEvent } from '../../domain/shared/events';
import type { Receiver } from '../events/receivers';
import type { ServiceContext } from '../worker/service';
import { RELAYED_KINDS } from './chat-room';
import { chatNamedBy } from './targets';

const REMINDERS = ['action.reminder', 'action.escalated', 'clarification.reminder'];
/** No card shows these. */
const IGNORED = ['action.preparing', 'clarification.undelivered'];

/** The receiver of events that tells cards when their resource changes, and chats when their room does. It calls no platform. */
export function connectorReceivers({ config, taskQueue }: ServiceContext): Receiver[] {
  const channels = connectorChannels(config);
  if (channels.length === 0) return [];
  const hasRooms = channels.some(({ options }) => options.room);

  async function tellCards({ id, type, timestamp, data }: ParleyEvent): Promise<void> {
    const connection = { temporal: getClient(), taskQueue };
    const resource = data as Decidable;
    const inChat = chatNamedBy(config, resource.session_id) ?? chatOfRoom(resource.session_id);
    if (!inChat && !hasPeople(config)) return;
    const args = signalArgs({ remind: REMINDERS.includes(type) }, { id: hash(id), at: Date.parse(timestamp) });
    const reachesSomebody = ballotOf(resource) !== null && (inChat ?? !audienceOf(resource).anyone);
    if (reachesSomebody) await startCards(connection, resource, args);
    else await signalIfOpen(connection, cardsId(cardsKey(taskQueue, resource.id)), 'refresh', args);
  }

  async function tellChatOfRoom({ data }: ParleyEvent): Promise<void> {
    const { room_id, seq, kind } = data as { room_id: string; seq: number; kind: string };
    const chat = chatOfRoom(room_id);
    if (!chat || !RELAYED_KINDS.includes(kind)) return;
    await signalIfOpen(
      { temporal: getClient(), taskQueue },
      chat.workflowId,
      'room_changed',
      signalArgs({ room_id, seq }),
    );
  }

  return [
    {
      name: 'connectors',
      wants: (type) =>
        type === 'room.event' ? hasRooms : /^(action|clarification)\./.test(type) && !IGNORED.includes(type),
      deliver: (event) => (event.type === 'room.event' ? tellChatOfRoom(event) : tellCards(event)),
    },
  ];
}
