import { identifier, list, object, optional, text, type Infer } from '../shared/shape';
import { KIB } from '../shared/text';

export const createSubagentBody = object({
  session_id: identifier,
  agent: identifier,
  prompt: text({ maxBytes: 256 * KIB }),
  tools: optional(list(text({ max: 200 }), { max: 100 })),
  /** Who confirms what the agent proposes. */
  customer: optional(object({ id: identifier, type: optional(identifier) })),
});

export const subagentCommands = { cancel: object({}) };

/** The body of `POST /v1/subagents`. */
export type CreateSubagent = Infer<typeof createSubagentBody>;
/** The body of a run's `cancel`, which has no fields. */
export type CancelSubagent = Infer<typeof subagentCommands.cancel>;
