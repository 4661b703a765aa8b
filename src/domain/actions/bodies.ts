import { wireStages } from '../approvals/policy';
import { isRecord } from '../shared/json';
import {
  flag,
  identifier,
  integer,
  json,
  jsonObject,
  list,
  object,
  oneOf,
  optional,
  refine,
  text,
  type Infer,
  type ObjectOf,
  type Shape,
} from '../shared/shape';
import { KIB } from '../shared/text';
import { suspendBody, turnFields, whyNoTurn } from '../shared/turns';

/** Each call of a hook stores all of these in the history again, and `reconcile` may be called a hundred times. */
export const MAX_ARGUMENT_BYTES = 64 * KIB;
export const MAX_METADATA_BYTES = 32 * KIB;
export const MAX_MESSAGE_BYTES = 32 * KIB;
export const MAX_DATA_BYTES = 256 * KIB;
export const MAX_COVERING = 20;
const MAX_REMEMBER_S = 30 * 86_400;

const customer = object({ id: identifier, type: optional(identifier) });
const metadata = optional(jsonObject(MAX_METADATA_BYTES));
const said = text({ maxBytes: 64 * KIB, blank: true });
const message = optional(text({ maxBytes: MAX_MESSAGE_BYTES, blank: true }));
const data = optional(json(MAX_DATA_BYTES));

const ref = optional(identifier);

const lease_s = optional(integer(1, 300));

/** What a caller that executes an action says in place of a configuration. */
const terms = {
  prompt: optional(text({ maxBytes: MAX_MESSAGE_BYTES })),
  approval: optional(wireStages),
  dedupe_key: optional(json(MAX_ARGUMENT_BYTES)),
  repeat_window_s: optional(integer(0, Number.MAX_SAFE_INTEGER)),
  remember: optional(flag),
  /** With `remember`: only the grants that were given on these actions cover this one. */
  covered_by: optional(list(identifier, { max: MAX_COVERING })),
};
export type CallerTerms = ObjectOf<typeof terms>;

/** With a `runner`, an action that needs nobody's approval is begun as it is created. */
export const callerFields = { ...terms, runner: optional(identifier), lease_s };

function proposalOf(maxArgumentBytes: number) {
  const fields = {
    session_id: identifier,
    code: identifier,
    arguments: jsonObject(maxArgumentBytes),
    customer,
    metadata,
    ...turnFields,
    executor: optional(oneOf('caller')),
    ...callerFields,
  };
  return refine(object(fields), (body) => {
    const stray = body.executor ? undefined : Object.keys(callerFields).find((field) => field in body);
    return stray === undefined ? whyNoTurn(body) : `may have ${stray} only with executor: "caller"`;
  });
}

export const createActionBody = proposalOf(MAX_ARGUMENT_BYTES);
const uncut = proposalOf(Infinity);

/** A proposal as it is received: if its caller executes it, long arguments have yet to be cut. */
export const proposalBody: Shape<CreateAction> = {
  ...createActionBody,
  read: (value, ...rest) =>
    (isRecord(value) && value.executor === 'caller' ? uncut : createActionBody).read(value, ...rest),
};

/** Undefined for an action that Parley executes. */
export function termsOf({
  executor,
  prompt,
  approval,
  dedupe_key,
  repeat_window_s,
  remember,
  covered_by,
}: CreateAction): CallerTerms | undefined {
  return executor && { prompt, approval, dedupe_key, repeat_window_s, remember, covered_by };
}

export const intentBody = object({ text: said, customer });

const serial = integer(1, Number.MAX_SAFE_INTEGER);
const reason = optional(text({ max: 2000, blank: true }));
/** Who enters a command for the person in `by`. */
const operator = optional(identifier);
/** Where the person decided, by the sender's own word. */
const channel = optional(identifier);
/** The revision of the arguments that the sender saw. */
const revision = optional(serial);
/** The `attempts` that the sender saw. */
const attempt = optional(integer(0, Number.MAX_SAFE_INTEGER));

/** True if `operator` has proved who they are. They then count once in the action, under whatever name. */
const signed_in = optional(flag);

const vote = { by: identifier, operator, signed_in, channel, revision, metadata };
const sender = { by: optional(identifier), operator };

export const actionCommands = {
  confirm: object({ ...vote, text: optional(said), remember_s: optional(integer(1, MAX_REMEMBER_S)) }),
  decline: object({ ...vote, text: optional(said), reason }),
  reply: object({ text: said, ...vote }),
  amend: object({ arguments: jsonObject(MAX_ARGUMENT_BYTES), revision, by: identifier, operator, channel, reason }),
  cancel: object({ ...sender, reason, attempt }),
  retry: object({ ...sender, attempt }),
  resolve: object({
    outcome: oneOf('applied', 'not_applied', 'refused', 'errored'),
    ref,
    message,
    data,
    note: message,
    by: identifier,
    operator,
    attempt,
  }),
  begin: object({ runner: identifier, lease_s }),
  report: object({
    runner: identifier,
    outcome: oneOf('succeeded', 'pending', 'refused', 'errored', 'unknown_outcome'),
    ref,
    message,
    data,
  }),
  suspend: suspendBody,
  /** From an erasure. */
  forget_turns: object({}),
  /**
   * From a session's cancel, which must leave an action alone once it has begun. A turn that ends sends `unless_held`:
   * a "thanks" after the confirmation supersedes the turn, and must not cost the approval.
   */
  cancel_unconfirmed: object({ ...sender, reason, unless_held: optional(flag) }),
  /** From an attempt that finished after its deadline. */
  late_result: object({
    attempt: serial,
    outcome: oneOf('succeeded', 'pending', 'errored', 'refused', 'retryable_failed'),
    ref,
    message,
    data,
  }),
};

/** A proposal. */
export type CreateAction = Infer<typeof createActionBody>;

/** A customer's words, to be matched to the actions offered to them. */
export type MatchIntent = Infer<typeof intentBody>;

/** A person's confirmation. */
export type RespondToAction = Infer<typeof actionCommands.confirm>;

/** A person's refusal. */
export type DeclineAction = Infer<typeof actionCommands.decline>;

/** New arguments, in place of those of `revision`. */
export type AmendAction = Infer<typeof actionCommands.amend>;

/** Withdraws a proposal, or gives up on an action that could be retried. */
export type CancelAction = Infer<typeof actionCommands.cancel>;

/** Starts another attempt, unless there has been one since `attempt`. */
export type RetryAction = Infer<typeof actionCommands.retry>;

/** A person's own words, to be read as a confirmation or a refusal. */
export type ReplyToAction = Infer<typeof actionCommands.reply>;

/** An operator's or a provider's word on whether an attempt took effect. */
export type ResolveAction = Infer<typeof actionCommands.resolve>;
export type LateResult = Infer<typeof actionCommands.late_result>;

/** Asks for the right to run an action, or renews its lease. `runner` is a new name for each try. */
export type BeginAction = Infer<typeof actionCommands.begin>;

/** What came of running an action, from the runner that began it. */
export type ReportAction = Infer<typeof actionCommands.report>;
