import { identifier, object, optional, refine, type Infer } from '../shared/shape';

export const KEPT_REASONS = ['executing', 'in_doubt', 'approval', 'mentioned', 'room'] as const;

/**
 * A resource that still holds something of the subject or the session after an erasure.
 *
 * - `executing`, `in_doubt`: their action has no final outcome yet.
 * - `approval`: the subject decided on somebody else's action.
 * - `mentioned`: somebody else's resource names the subject, or holds their answer.
 * - `room`: a room whose history in Temporal holds their words.
 *
 * @example
 * const mustEraseAgain = erasure.kept.some(({ reason }) => reason === 'executing' || reason === 'in_doubt');
 */
export interface Kept {
  id: string;
  reason: (typeof KEPT_REASONS)[number];
}

/**
 * The deletion of a person's or a session's data. It does not say whose.
 *
 * @example
 * const { status, kept } = await parley.erasures.get(id, { waitS: 60 });
 */
export interface Erasure {
  id: string;
  status: 'running' | 'done';
  created_at: string;
  ended_at: string | null;
  /** Complete once the erasure is done. */
  kept: Kept[];
}

export const createErasureBody = refine(
  object({ subject: optional(identifier), session_id: optional(identifier) }),
  (body) => Object.keys(body).length !== 1 && 'must have either subject or session_id, and not both',
);

/**
 * Whose data to erase: a subject's or a session's, never both.
 *
 * @example
 * await parley.erasures.create({ subject: 'cus_1' });
 */
export type CreateErasure = Infer<typeof createErasureBody>;
