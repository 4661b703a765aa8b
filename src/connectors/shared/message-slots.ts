import type { ConnectorClient } from '../../config/platforms/connector';

/** The calls of a platform whose messages can be edited. `post` gives what the other two need to find the message. */
export interface EditableMessages {
  post(chat: string, text: string, signal: AbortSignal): Promise<string>;
  edit(ref: string, text: string, signal: AbortSignal): Promise<void>;
  remove(ref: string, signal: AbortSignal): Promise<void>;
}

/**
 * Makes a connector's `write` for a platform with no reply slots: the first frame posts a message, later ones edit it,
 * and a blank final frame removes it. Set `postsSlot` on the connector too.
 */
export function messageSlots(messages: EditableMessages): NonNullable<ConnectorClient['write']> {
  return async ({ hook, slot, replyTo, text }, signal) => {
    const blank = text.trim() === '';
    if (hook === 'send' || slot === undefined)
      return blank ? 'done' : { slot: await messages.post(replyTo, text, signal) };
    await (blank ? messages.remove(slot, signal) : messages.edit(slot, text, signal));
    return 'done';
  };
}
