import { identifier, object, optional, refine, type Infer } from '../shared/shape';

/**
 * A place that holds, or may hold, something of the subject or the session after an erasure.
 *
 * - `executing`, `in_doubt`: their action has no final outcome yet.
 * - `approval`: the subject decided on somebody else's action.
 * - `mentioned`: somebody else's resource names the subject, was shown to them, or holds their answer.
 * - `room`, `chat`: a room or a group chat whose history in Temporal holds their words.
 * - `unattributed`: a resource with no customer, or a cancel with a reason, in a session or a room of theirs.
 * - `unreadable`: a workflow that the payload codec cannot decode.
 */
export interface Kept {
  id: string;
  reason: 'executing' | 'in_doubt' | 'approval' | 'mentioned' | 'room' | 'chat' | 'unattributed' | 'unreadable';
  /** Of a chat: the session to erase, if all of the chat may go. */
  session_id?: string;
}

/** The deletion of a person's or a session's data. It does not say whose. */
export interface Erasure {
  id: string;
  status: 'running' | 'done';
  created_at: string;
  ended_at: string | null;
  /** How many resources it has erased. */
  erased: number;
  /** Complete once the erasure is done. */
  kept: Kept[];
}

export const createErasureBody = refine(
  object({ subject: optional(identifier), session_id: optional(identifier) }),
  (body) => Object.keys(body).length !== 1 && 'must have either subject or session_id, and not both',
);

/** Whose data to erase: a subject's or a session's, never both. */
export type CreateErasure = Infer<typeof createErasureBody>;
