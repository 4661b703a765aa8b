import { cardsFlow } from '../../domain/cards/flow';
import { chatFlow, nameOnChannel, type ChatTypes } from '../../domain/chats/flow';
import type { ChatAddress } from '../../domain/connectors/resources';
import type { JsonObject } from '../../domain/shared/json';
import {
  FORMAT_VERSION,
  sessionKeywords,
  storedSummary,
  SUMMARY_MEMO,
  type StartOptions,
} from '../../domain/shared/record';
import { parse, type Infer, type Shape } from '../../domain/shared/shape';
import { timestamp } from '../../domain/shared/time';
import type { Receipt } from '../../domain/calls';
import { cardsId, cardsKey, chatId, chatOfRoom } from '../../temporal/chat-ids';
import type { ClientContext } from '../context';
import { randomId } from '../../temporal/hash';
import type { Decidable } from '../resources';
import { IF_MISSING, IF_STARTED, rpc } from '../../temporal/rpc';

type Connection = Pick<ClientContext, 'temporal' | 'taskQueue'>;

/** Cards and chats are internal workflows, so they send no events. */
const WITHOUT_EVENTS: StartOptions = { v: FORMAT_VERSION, events: false };

export function signalArgs(body: unknown, { id, at }: Receipt = { id: randomId(), at: Date.now() }): unknown[] {
  return [body, { id, at: timestamp(at) }];
}

/**
 * Whether a room's message came from the room's chat. The chat has then offered it as a typed reply already, and the
 * room must not do so again: only the chat knows which cards its sender had seen.
 */
export function cameFromChat(roomId: string, metadata: JsonObject = {}): boolean {
  return chatOfRoom(roomId) !== undefined && metadata.channel !== undefined;
}

/** Does nothing if the workflow has ended, or never began. */
export async function signalIfOpen(
  { temporal }: Connection,
  workflowId: string,
  name: string,
  args: unknown[],
): Promise<void> {
  await rpc(temporal, () => temporal.workflow.getHandle(workflowId).signal(name, ...args), IF_MISSING);
}

/**
 * Starts the workflow that keeps a resource's cards, or tells it to read the resource again. One that has ended is never
 * started anew, since that would send every card a second time.
 */
export async function startCards(
  { temporal, taskQueue }: Connection,
  resource: Decidable,
  args: unknown[],
): Promise<void> {
  const start = (): Promise<unknown> =>
    temporal.workflow.signalWithStart(cardsFlow.workflowType, {
      workflowId: cardsId(cardsKey(taskQueue, resource.id)),
      taskQueue,
      args: [{ resource_id: resource.id, session_id: resource.session_id }, WITHOUT_EVENTS],
      signal: 'refresh',
      signalArgs: args,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      typedSearchAttributes: sessionKeywords(resource.session_id),
      staticSummary: 'Parley: the cards of a question or an action',
    });
  await rpc(temporal, start, IF_STARTED);
}

/** Sends a command to a chat's workflow, and starts that workflow if it is not running. */
export async function tellChat<Name extends keyof ChatTypes['commands']>(
  { temporal, taskQueue }: Connection,
  { channel, chat, group }: ChatAddress,
  name: Name,
  body: Infer<ChatTypes['commands'][Name]>,
  receipt?: Receipt,
): Promise<void> {
  const args = signalArgs(parse(chatFlow.commands[name] as Shape<unknown>, body), receipt);
  const workflowId = chatId(taskQueue, { channel, chat });
  // A chat that the workflow would turn down is refused here, where the sender can be told.
  const first = chatFlow.open(
    { channel, chat, group },
    { id: workflowId, workflowId, firstRunId: '', createdAt: Date.now() },
  );
  await rpc(temporal, () =>
    temporal.workflow.signalWithStart(chatFlow.workflowType, {
      workflowId,
      taskQueue,
      args: [{ channel, chat, group }, WITHOUT_EVENTS],
      signal: name,
      signalArgs: args,
      // It holds a person's words from its first event, so an erasure must find it even if no worker ever runs it.
      memo: { [SUMMARY_MEMO]: storedSummary(chatFlow, chatFlow.view(first)) },
      typedSearchAttributes: sessionKeywords(nameOnChannel(channel, chat)),
      staticSummary: 'Parley: a chat',
    }),
  );
}
