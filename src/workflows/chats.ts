import { isCancellation, log, proxyActivities, type ActivityInterfaceFor } from '@temporalio/workflow';
import type { ChatActivities } from '../activities/connectors/chats';
import { chatFlow, type Chat, type ChatReport, type ChatTask } from '../domain/chats/flow';
import type { ChatAddress } from '../domain/connectors/resources';
import { causeOf } from '../domain/shared/failures';
import type { StartOptions } from '../domain/shared/record';
import { hasPatch } from './shell/patches';
import { runFlow } from './shell/run-flow';

/** Each of these activities can be repeated. The tries span about an hour, after which the chat moves on. */
function activities(summary: string): ActivityInterfaceFor<ChatActivities> {
  const retry = { initialInterval: '500ms', maximumInterval: '10s', maximumAttempts: 360 } as const;
  return proxyActivities<ChatActivities>({ summary, startToCloseTimeout: '60s', heartbeatTimeout: '5s', retry });
}

async function work(task: ChatTask): Promise<Omit<ChatReport, 'kind'>> {
  const { address, cards, room, passedOnAt, passedOnIds, repeated } = task;
  if (task.kind === 'tidy') return { room, ended: await activities('Forget ended cards').parleyEndedCards(cards) };
  if (task.kind === 'relay') {
    return { room: room && (await activities("Pass on the room's replies").parleyRelay(address, room)), ended: [] };
  }
  // Finding is an activity of its own, so that its result is in the history. If routing is retried after the message has
  // decided one resource, the retry cannot then offer the same message to another.
  const { waiting, ended } =
    cards.length === 0
      ? { waiting: { is: 'nobody' } as const, ended: [] }
      : await activities('Find what waits for the sender').parleyFindWaiting(
          address,
          task.message,
          cards,
          passedOnAt,
          repeated,
          { passedOnIds, room },
        );
  return { ...(await activities('Route the message').parleyRouteMessage(address, task.message, waiting, room)), ended };
}

async function perform(task: ChatTask): Promise<ChatReport> {
  try {
    return { kind: 'done', ...(await work(task)) };
  } catch (error) {
    if (isCancellation(error)) throw error;
    log.error('A chat gave up on a piece of work', { work: task.kind, cause: causeOf(error) });
    if (task.kind === 'message' && hasPatch('chat', '0.3')) {
      const telling = activities('Ask the sender to try again').parleyRouteMessage(
        task.address,
        task.message,
        null,
        null,
      );
      await telling.catch(() => undefined);
    }
    const room = task.room && task.kind === 'relay' ? { ...task.room, seq: task.throughSeq } : task.room;
    return { kind: 'done', room, ended: [] };
  }
}

/** Takes one chat's messages in order, and carries its room's replies back. */
export function parleyChat(body: ChatAddress, options?: StartOptions): Promise<Chat> {
  return runFlow(chatFlow, body, options, { perform });
}
