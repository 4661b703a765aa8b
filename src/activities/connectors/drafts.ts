import type { ParleyClient } from '../../client';
import type { RoomCursor } from '../../domain/chats/flow';
import { cutToBytes, KIB } from '../../domain/shared/text';

const MAX_PROGRESS_BYTES = 20 * KIB;
/** Each report of progress is a signal in the stream's history. */
const PROGRESS_EVERY_MS = 1000;
/** After any of these, the slot is about to be closed. */
const CLOSING_KINDS = ['message.user', 'message.member', 'turn.waiting', 'room.activity'];

/** Shows a member's growing reply in the slot of the message that it answers. It never throws: a lost draft is harmless. */
export async function showDrafts(parley: ParleyClient, { id, slot }: RoomCursor, forS: number): Promise<void> {
  if (!slot) return;
  let shownAt = 0;
  try {
    for await (const event of parley.rooms.followWithDrafts(
      id,
      { after: slot.seq },
      { signal: AbortSignal.timeout(Math.ceil(forS * 1000)) },
    )) {
      if (CLOSING_KINDS.includes(event.kind)) return;
      if (event.kind !== 'draft' || Date.now() < shownAt + PROGRESS_EVERY_MS) continue;
      shownAt = Date.now();
      await parley.streams.progress(slot.streamId, { text: cutToBytes(event.payload.text, MAX_PROGRESS_BYTES) });
    }
  } catch {
    // The slot has closed, or the worker is stopping. Only the final text counts.
  }
}
