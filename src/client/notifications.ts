import { hasConnectors } from '../config/connectors';
import type { CardNotification } from '../domain/connectors/resources';
import { timestamp } from '../domain/shared/time';
import { cardsId, cardsKey } from '../temporal/chat-ids';
import type { CallOptions } from '../domain/calls';
import type { ClientContext } from './context';
import { resourcesOf } from './resources';

/**
 * Adds `notifications` to a question or an action that a program has read. They are kept by a workflow of their own,
 * so that no platform can hold up the resource. If that workflow cannot be read, the resource is given without them.
 */
export async function withNotifications<R extends { id: string; notifications?: CardNotification[] }>(
  context: ClientContext,
  resource: R,
  { scope }: CallOptions = {},
): Promise<R> {
  if (scope || !hasConnectors(context.config)) return resource;
  const workflowId = cardsId(cardsKey(context.taskQueue, resource.id));
  const reading = await resourcesOf(context)
    .cards.find({ workflowId })
    .catch(() => null);
  if (reading === null) return resource;
  const { cards = [], omissions = [] } = reading?.resource ?? {};
  const all = [...cards, ...omissions.map((omission) => ({ ...omission, subject: null }))];
  const notifications = all.map(({ channel, subject, status, at, reason, retryAt }) => ({
    channel,
    subject,
    status,
    at: timestamp(at),
    reason,
    retry_at: retryAt === null ? null : timestamp(retryAt),
  }));
  return Object.assign(resource, { notifications });
}
