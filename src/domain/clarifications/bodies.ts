import { addresseeName, MAX_NAMES } from '../approvals/names';
import {
  flag,
  identifier,
  jsonObject,
  list,
  object,
  oneOf,
  optional,
  seconds,
  stringOr,
  text,
  type Infer,
} from '../shared/shape';
import { KIB } from '../shared/text';
import { DAY_S } from '../shared/time';
import { suspendBody, turnFields } from '../shared/turns';
import { MAX_ANSWER_LENGTH, valueSchemaShape, valueShape } from './values';

export { MAX_ANSWER_LENGTH };

export const MAX_REQUEST_BYTES = 32 * KIB;
export const MAX_QUESTIONS = 10;
export const MAX_OPTIONS = 20;
const MAX_REMINDERS = 10;

const duration = seconds(90 * DAY_S);
const note = optional(text({ blank: true }));
const personsText = optional(text({ max: MAX_ANSWER_LENGTH, blank: true }));

const option = stringOr(text(), object({ id: optional(identifier), label: text(), description: note }));

export const questionsBody = list(
  object({
    id: optional(identifier),
    title: note,
    prompt: text(),
    options: optional(list(option, { max: MAX_OPTIONS })),
    multiple: optional(flag),
    allow_custom_text: optional(flag),
    schema: optional(valueSchemaShape),
  }),
  { min: 1, max: MAX_QUESTIONS },
);

export const createClarificationBody = object({
  session_id: identifier,
  customer: optional(object({ id: identifier, type: optional(identifier) })),
  questions: questionsBody,
  context: note,
  to: optional(list(addresseeName, { min: 1, max: MAX_NAMES })),
  metadata: optional(jsonObject(MAX_REQUEST_BYTES)),
  timeout_s: optional(duration),
  remind_after_s: optional(list(duration, { max: MAX_REMINDERS })),
  require_ack: optional(flag),
  ack_timeout_s: optional(duration),
  ...turnFields,
});

const answer = object({
  question_id: identifier,
  // An option's id or its label, and a label may be longer than an id.
  selected_options: optional(list(stringOr(text({ maxBytes: MAX_REQUEST_BYTES }), identifier), { max: MAX_OPTIONS })),
  custom_text: personsText,
  value: optional(valueShape),
});

/** `operator` is who enters a command for the person in `by`. */
const sender = { by: optional(identifier), operator: optional(identifier) };

/** `channel` is where the person responded, by the sender's own word. */
const responder = { ...sender, channel: optional(identifier) };

export const clarificationCommands = {
  answer: object({ answers: list(answer, { min: 1, max: MAX_QUESTIONS }), ...responder }),
  decline: object({ reason: personsText, ...responder }),
  cancel: object({ reason: personsText, ...sender }),
  delivery: object({ state: oneOf('started', 'confirmed', 'failed'), waiter: identifier }),
  suspend: suspendBody,
  /** From an erasure. */
  forget_turns: object({}),
};

/** One or more questions for a person. */
export type CreateClarification = Infer<typeof createClarificationBody>;

/** A person's answers. An option is named by its id or its label, and a question with a `schema` takes a `value`. */
export type AnswerClarification = Infer<typeof clarificationCommands.answer>;

/** A person's refusal to answer. */
export type DeclineClarification = Infer<typeof clarificationCommands.decline>;

/** Withdraws a question. */
export type CancelClarification = Infer<typeof clarificationCommands.cancel>;

/** A waiter's word on how far it has got with a response, under `require_ack`. */
export type ReportDelivery = Infer<typeof clarificationCommands.delivery>;
