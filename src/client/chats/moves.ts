import type { ConnectorChannel } from '../../config/connectors';
import { readMark, setMark } from '../../temporal/marks';
import type { ClientContext } from '../context';

/*
 * A group that its platform gives a new id keeps the name that it had, and with it its session, its room and its cards.
 * A mark leads from the new id to that name.
 */

export function canMove({ connector }: ConnectorChannel, chat: string): boolean {
  return connector.groupsMove === true && connector.isGroup?.(chat) === true;
}

export async function firstNameOf(context: ClientContext, channel: ConnectorChannel, chat: string): Promise<string> {
  const mark = canMove(channel, chat) ? await readMark(context, 'move', `${channel.name} ${chat}`) : undefined;
  return mark?.details ?? chat;
}

export function recordMove(context: ClientContext, channel: ConnectorChannel, name: string, to: string): Promise<void> {
  return setMark(context, 'move', `${channel.name} ${to}`, name);
}
