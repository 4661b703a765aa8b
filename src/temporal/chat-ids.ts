import { cardsFlow } from '../domain/cards/flow';
import { chatFlow } from '../domain/chats/flow';
import type { ChatAddress } from '../domain/connectors/resources';
import { roomFlow } from '../domain/rooms/flow';
import { hash } from './hash';

export function chatId(taskQueue: string, { channel, chat }: Omit<ChatAddress, 'group'>): string {
  return `${chatFlow.prefix}_${hash(taskQueue, channel, chat)}`;
}

/** A chat's first room is number 0. Once an operator has closed it, the next message opens the next. */
export function chatRoomId(chatWorkflowId: string, number: number): string {
  return `${roomFlow.prefix}_${chatWorkflowId.replace('_', '-')}-${number}`;
}

/** The reverse of `chatRoomId`. Undefined for any other room. */
export function chatOfRoom(roomId: string): { workflowId: string; number: number } | undefined {
  const [, key, number] = /^[a-z]+_chat-([0-9a-f]{32})-(\d+)$/.exec(roomId) ?? [];
  return key === undefined ? undefined : { workflowId: `${chatFlow.prefix}_${key}`, number: Number(number) };
}

/** The part of a cards workflow's id that a button holds. */
export function cardsKey(taskQueue: string, resourceId: string): string {
  return hash(taskQueue, 'cards', resourceId);
}

export function cardsId(key: string): string {
  return `${cardsFlow.prefix}_${key}`;
}
