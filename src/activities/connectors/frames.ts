import { ConnectorResources } from '../../client/connectors';
import type { ClientContext } from '../../client/shared/context';
import type { ConnectorChannel } from '../../config/connectors';
import { promptOf } from '../../connectors/shared/cards';
import type { Priority } from '../../connectors/shared/rate-limiter';
import { ActionRefusedError } from '../../domain/shared/failures';
import type { FrameCall } from '../../domain/streams/frames';
import { firstPart } from '../../domain/streams/split';
import type { Transport } from '../streams/hooks';
import type { ServedChannel } from './served-channel';

/**
 * The final text in the slot of an agent that has paused: what it said, and then its question. Where the slot is an
 * ordinary message, the question is left out, since its card follows as the next message.
 */
export async function pauseText(
  context: ClientContext,
  { settings }: ConnectorChannel,
  said: string,
  waitingOn: string,
): Promise<string> {
  const found = settings.postsSlot
    ? undefined
    : await ConnectorResources.of(context)
        .read(waitingOn)
        .catch(() => undefined);
  const text = [said.trim(), found && promptOf(found.resource)].filter(Boolean).join('\n\n');
  return settings.frameBytes === undefined ? text : firstPart(text, settings.frameBytes).text;
}

function priorityOf({ purpose, progress }: FrameCall): Priority {
  return purpose !== 'refresh' ? 'answer' : progress ? 'progress' : 'refresh';
}

export function connectorTransport(context: ClientContext, served: ServedChannel): Transport {
  return async (frame, signal) => {
    const { client, channel } = served;
    const write = client.write?.bind(client);
    if (!write) throw new ActionRefusedError('This connector sends only cards');
    const neverPosted = channel.settings.postsSlot && frame.slot === undefined;
    if (frame.purpose === 'close' && neverPosted && frame.waitingOn === undefined) return 'done';
    const text =
      frame.waitingOn === undefined ? frame.text : await pauseText(context, channel, frame.text, frame.waitingOn);
    return served.withinRate(frame.replyTo, priorityOf(frame), async () => {
      try {
        return await write({ ...frame, text }, signal);
      } catch (error) {
        const throttledUntil = served.noteFailure(frame.replyTo, error);
        if (throttledUntil === undefined) throw error;
        return { throttledUntil };
      }
    });
  };
}
