import type { ClientContext } from '../../client/context';
import { resourcesOf } from '../../client/resources';
import type { ConnectorChannel } from '../../config/connectors';
import { promptOf, repeatLines } from '../../connectors/shared/cards';
import { PHRASES } from '../../connectors/shared/phrases';
import type { Priority } from '../../connectors/shared/rate-limiter';
import { ActionRefusedError } from '../../domain/shared/failures';
import { cutToFrame, type FrameCall } from '../../domain/streams/frames';
import type { Transport } from '../streams/hooks';
import type { ServedChannel } from './served-channel';
import { originMaySee } from './targets';

/**
 * The final text in the slot of an agent that has paused: what it said, and then its question. Where the slot is an
 * ordinary message, the question is left out, since its card follows as the next message. A question that is
 * put to somebody else is never shown.
 */
export async function pauseText(
  context: ClientContext,
  { settings, language }: ConnectorChannel,
  said: string,
  waitingOn: string,
): Promise<string> {
  const asked = async (): Promise<string | undefined> => {
    const resource = (await resourcesOf(context).read(waitingOn))?.resource;
    if (resource && !(await originMaySee(context, resource))) return PHRASES[language].withStaff;
    if (!resource || settings.postsSlot) return undefined;
    return [promptOf(resource), ...repeatLines(resource, PHRASES[language])].join('\n');
  };
  const text = [said.trim(), await asked().catch(() => undefined)].filter(Boolean).join('\n\n');
  return cutToFrame(settings, text);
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
    const isEdit = frame.hook !== 'send' && frame.slot !== undefined && text.trim() !== '';
    const edit = frame.purpose === 'refresh' ? 'progress' : 'answer';
    return served.withinRate(frame.replyTo, priorityOf(frame), isEdit ? edit : undefined, async () => {
      try {
        return await write({ ...frame, text }, signal);
      } catch (error) {
        const throttledUntil = served.noteFailure(frame.replyTo, error, isEdit);
        if (throttledUntil === undefined) throw error;
        return { throttledUntil };
      }
    });
  };
}
