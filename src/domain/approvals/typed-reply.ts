import { isRetryKey } from '../calls/repeats';
import { invalid, type Refusal } from '../shared/errors';
import { flag, identifier, integer, object, optional, refine, text, type Infer } from '../shared/shape';
import { KIB } from '../shared/text';

const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

/** A chat's message, offered to whatever waits for its sender. */
export const typedReplyBody = object({
  text: text({ maxBytes: 64 * KIB, blank: true }),
  by: identifier,
  operator: optional(identifier),
  /** As in a vote: `operator` counts once in an action. */
  signed_in: optional(flag),
  channel: optional(identifier),
  /** The revision of an action that the sender was shown. Default: the current one. */
  revision: optional(integer(1, Number.MAX_SAFE_INTEGER)),
  /** When the message came, if that was before this call. */
  received_at: optional(
    refine(
      text(),
      (time) => !(RFC_3339.test(time) && Date.parse(time)) && 'must be a time such as 2030-01-31T12:00:00Z',
    ),
  ),
});

/** A chat's message, for whatever waits for its sender. */
export type TypedReply = Infer<typeof typedReplyBody>;

/** Platforms deliver a message twice now and then, and a second "yes" must not be taken for a new one. */
export function whyUnidentified(body: Partial<TypedReply> | undefined, key: string | undefined): Refusal | undefined {
  if (body?.received_at !== undefined || (key !== undefined && !isRetryKey(key))) return undefined;
  const message =
    "is needed to tell a message from a repeat of it, unless the message's id is sent as Idempotency-Key (in a client, the option idempotencyKey)";
  return invalid([{ path: 'received_at', message }]);
}
