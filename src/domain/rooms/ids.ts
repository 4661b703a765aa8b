import { canonicalJson } from '../shared/json';

/* A room's ids are derived from what they identify, so the API, the workflow and a reset run all compute the same. */

/** An odd multiplier for each 32 bits of a fingerprint. */
const MULTIPLIERS = [0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f];

/** A 128-bit hash of JSON values. It is not cryptographic: workflows have no `node:crypto`, and no id is a secret. */
export function fingerprint(...parts: unknown[]): string {
  const text = canonicalJson(parts);
  // Globals are slow in the workflow sandbox. Looking up `Math` for each character made this 25 times slower.
  const { imul } = Math;
  const words = MULTIPLIERS.map((multiplier) => {
    let word = multiplier;
    for (let index = 0; index < text.length; index++) {
      word = imul(word ^ text.charCodeAt(index), multiplier);
      word ^= word >>> 15;
    }
    return (word >>> 0).toString(16).padStart(8, '0');
  });
  return words.join('');
}

export function eventId(roomId: string, ...parts: unknown[]): string {
  return `ev_${fingerprint(roomId, ...parts)}`;
}

export function taskId(
  roomId: string,
  discussionId: string,
  memberId: string,
  round: number,
  routing: boolean,
): string {
  return `task_${fingerprint(roomId, discussionId, memberId, round, routing)}`;
}

export function sessionId(roomId: string, memberId: string): string {
  return `seat_${fingerprint(roomId, memberId)}`;
}

/**
 * The key of the receipt that a command leaves when it is applied. With an `Idempotency-Key`, a command's id is
 * `KEY.BODY`. Only `KEY` is used here, so that the same key with another body finds the receipt and is refused.
 */
export function receiptKey(commandId: string): string {
  return fingerprint('applied', /^([0-9a-f]{32})\.[0-9a-f]{32}$/.exec(commandId)?.[1] ?? commandId);
}

/** The ids that a post will have. The API can so give them in a 202, before any worker has seen the post. */
export function postIds(roomId: string, key: string, threadId?: string): { event_id: string; thread_id: string } {
  return { event_id: eventId(roomId, key), thread_id: threadId ?? `thread_${fingerprint('thread', roomId, key)}` };
}
