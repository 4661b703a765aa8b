import { identifier, object, optional, refine, type Infer } from '../shared/shape';

export const KEPT_REASONS = ['executing', 'in_doubt', 'approval'] as const;

/** An action that an erasure left as it was. `approval`: the subject decided on somebody else's action. */
export interface Kept {
  id: string;
  reason: (typeof KEPT_REASONS)[number];
}

/** The deleting of a person's or a session's data. It does not say whose. */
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

export type CreateErasure = Infer<typeof createErasureBody>;
