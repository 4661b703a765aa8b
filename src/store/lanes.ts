import type { RoomEvent } from '../domain/rooms/log';

/* A lane names the events that a turn looks up together, so that one index finds them however long the log is. */

export function messageLane(threadId: string): string {
  return JSON.stringify(['messages', threadId]);
}

/** A member's settled turns in a thread. The latest holds its watermark. */
export function seenLane(threadId: string, memberId: string): string {
  return JSON.stringify(['seen', threadId, memberId]);
}

/** The `turn.waiting` events of a thread, which name its members' questions and actions. */
export function requestLane(threadId: string): string {
  return JSON.stringify(['requests', threadId]);
}

export function laneOf({ kind, payload }: RoomEvent): string | null {
  if (kind === 'turn.waiting') return requestLane(payload.thread_id);
  if (kind === 'message.user' || kind === 'message.member') return messageLane(payload.thread_id);
  return kind === 'turn.settled' && !payload.lead_routing ? seenLane(payload.thread_id, payload.member_id) : null;
}
