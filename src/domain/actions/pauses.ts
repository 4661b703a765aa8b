import { identifier, list, object, optional, text, type Infer } from '../shared/shape';

/** A stop on attempts, which lasts until it is ended. */
export interface Pause {
  id: string;
  /** The codes that it covers, in which `*` stands for any text. */
  codes: string[];
  /** Null once its author has been erased. So is `by`. */
  reason: string | null;
  by: string | null;
  created_at: string;
}

export const createPauseBody = object({
  codes: optional(list(identifier, { min: 1, max: 50 })),
  reason: text({ max: 2000 }),
  by: identifier,
});

/** Which actions to hold, and why. With no `codes`, it is all of them. */
export type CreatePause = Infer<typeof createPauseBody>;
