import { identifier, integer, json, jsonObject, object, oneOf, optional, text, type Infer } from '../shared/shape';
import { KIB } from '../shared/text';

/** Each call of a hook stores all of these in the history again, and `reconcile` may be called a hundred times. */
export const MAX_ARGUMENT_BYTES = 64 * KIB;
export const MAX_METADATA_BYTES = 32 * KIB;
export const MAX_MESSAGE_BYTES = 32 * KIB;
export const MAX_DATA_BYTES = 256 * KIB;

const customer = object({ id: identifier, type: optional(identifier) });
const metadata = optional(jsonObject(MAX_METADATA_BYTES));
const said = text({ maxBytes: 64 * KIB, blank: true });
const message = optional(text({ maxBytes: MAX_MESSAGE_BYTES, blank: true }));
const data = optional(json(MAX_DATA_BYTES));

export const createActionBody = object({
  session_id: identifier,
  code: identifier,
  arguments: jsonObject(MAX_ARGUMENT_BYTES),
  customer,
  metadata,
});

export const intentBody = object({ text: said, customer });

const response = object({ by: identifier, metadata });
const empty = object({});

export const actionCommands = {
  confirm: response,
  decline: response,
  reply: object({ text: said, by: identifier, metadata }),
  cancel: empty,
  retry: empty,
  resolve: object({ outcome: oneOf('applied', 'not_applied'), message, data, note: message, by: identifier }),
  /** From a session's cancel, which must leave a confirmed action alone. */
  cancel_unconfirmed: empty,
  /** From an attempt that finished after its deadline. */
  late_result: object({
    attempt: integer(1, Number.MAX_SAFE_INTEGER),
    outcome: oneOf('succeeded', 'refused', 'retryable_failed'),
    message,
    data,
  }),
};

export type CreateAction = Infer<typeof createActionBody>;
export type MatchIntent = Infer<typeof intentBody>;
export type RespondToAction = Infer<typeof response>;
export type ReplyToAction = Infer<typeof actionCommands.reply>;
export type ResolveAction = Infer<typeof actionCommands.resolve>;
export type LateResult = Infer<typeof actionCommands.late_result>;
