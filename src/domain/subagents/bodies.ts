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

/**
 * The body of `POST /v1/subagents`.
 *
 * @example
 * const { text } = await parley.subagents.run({ session_id: 's1', agent: 'ada', prompt: 'Summarise the ticket' });
 */
export type CreateSubagent = Infer<typeof createSubagentBody>;
/**
 * The body of a run's `cancel`, which has no fields.
 *
 * @example
 * await parley.subagents.cancel(id, {});
 */
export type CancelSubagent = Infer<typeof subagentCommands.cancel>;
