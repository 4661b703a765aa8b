import { canonicalJson } from '../shared/json';

/* The ids in a room follow from what they name, so whoever works one out, and however often, gets the same. */

/** An odd multiplier for each 32 bits of a fingerprint. */
const MULTIPLIERS = [0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f];

/** 128 bits that tell JSON values apart. Workflows have no `node:crypto`, and nothing here needs a secret kept. */
export function fingerprint(...parts: unknown[]): string {
  const text = canonicalJson(parts);
  // A global is slow to reach in the workflow sandbox: once for each character, it makes this 25 times slower.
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
 * The key of the receipt that a command with this id leaves when it is applied. Under an `Idempotency-Key` the id is
 * `KEY.BODY`, and only the first part counts, so that the key's use with another body finds the same receipt.
 */
export function receiptKey(commandId: string): string {
  return fingerprint('applied', /^([0-9a-f]{32})\.[0-9a-f]{32}$/.exec(commandId)?.[1] ?? commandId);
}

/** A post's ids, which its sender can so be told before any worker has seen it. */
export function postIds(roomId: string, key: string, threadId?: string): { event_id: string; thread_id: string } {
  return { event_id: eventId(roomId, key), thread_id: threadId ?? `thread_${fingerprint('thread', roomId, key)}` };
}
