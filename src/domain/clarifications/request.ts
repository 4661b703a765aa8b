import { distinct } from '../approvals/names';
import { invalid, ParleyError, type Issue } from '../shared/errors';
import { canonicalJson } from '../shared/json';
import { parse } from '../shared/shape';
import { jsonBytes, trimmed } from '../shared/text';
import { whyNoTurn } from '../shared/turns';
import { createClarificationBody, MAX_REQUEST_BYTES, type CreateClarification } from './bodies';
import type { ClarificationRequest, Question } from './resource';

const DEFAULT_TIMEOUT_S = 2 * 60 * 60;
/** Longer than one 30 s wait, so that an agent between two waits can still take the response. */
const DEFAULT_ACK_TIMEOUT_S = 35;

function toQuestion(asked: CreateClarification['questions'][number], index: number): Question {
  const id = asked.id?.trim() ?? `q${index + 1}`;
  const options = (asked.options ?? []).map((option) => (typeof option === 'string' ? { label: option } : option));
  return {
    id,
    title: trimmed(asked.title),
    prompt: asked.prompt.trim(),
    options: options.map((option, position) => ({
      id: option.id?.trim() ?? `q${index + 1}_opt${position + 1}`,
      label: option.label.trim(),
      description: trimmed(option.description),
    })),
    multiple: asked.multiple ?? false,
    allow_custom_text: asked.allow_custom_text ?? !asked.schema,
    ...(asked.schema && { schema: asked.schema }),
  };
}

function repeatedIds(items: { id: string }[], path: string): Issue[] {
  return items.flatMap(({ id }, index) =>
    items.findIndex((item) => item.id === id) < index ? [{ path: `${path}.${index}.id`, message: 'is repeated' }] : [],
  );
}

function issuesIn(question: Question, index: number): Issue[] {
  const path = `questions.${index}`;
  if (question.schema) {
    const { options, multiple, allow_custom_text } = question;
    return Object.entries({ options: options.length > 0, multiple, allow_custom_text })
      .filter(([, isSet]) => isSet)
      .map(([key]) => ({ path: `${path}.${key}`, message: 'cannot go with `schema`: leave one of them out' }));
  }
  if (question.options.length > 0 || question.allow_custom_text)
    return repeatedIds(question.options, `${path}.options`);
  return [{ path, message: 'could not be answered: give it options, or allow custom text' }];
}

/** Checks a create body, fills in its defaults and trims its text. */
export function readRequest(raw: unknown): ClarificationRequest {
  const body = parse(createClarificationBody, raw);
  const questions = body.questions.map(toQuestion);
  const issues = [...repeatedIds(questions, 'questions'), ...questions.flatMap(issuesIn)];
  const { timeout_s: _timeout, ack_timeout_s: _ackTimeout, ...measured } = body; // The client fills these in.
  if (jsonBytes(measured) > MAX_REQUEST_BYTES) issues.push({ path: '', message: 'must be at most 32 KiB' });
  const { turn_id, suspend } = body;
  const noTurn = whyNoTurn(body);
  if (noTurn) issues.push({ path: '', message: noTurn });
  if (issues.length > 0) throw new ParleyError(invalid(issues));
  return {
    session_id: body.session_id,
    ...(body.customer && { customer: body.customer }),
    questions,
    context: trimmed(body.context),
    to: body.to ? distinct(body.to) : null,
    metadata: body.metadata ?? null,
    timeout_s: body.timeout_s ?? DEFAULT_TIMEOUT_S,
    remind_after_s: [...new Set(body.remind_after_s)].sort((a, b) => a - b),
    require_ack: body.require_ack ?? false,
    ack_timeout_s: body.ack_timeout_s ?? DEFAULT_ACK_TIMEOUT_S,
    ...(turn_id !== undefined && { turn_id, ...(suspend && { suspended: [{ turn_id }] }) }),
  };
}

/** Equal for two requests exactly when they ask the same person the same thing. Models vary ids and titles freely. */
export function fingerprint(request: ClarificationRequest): string {
  const { session_id, customer, questions, context, require_ack, to } = request;
  const asked = questions.map(({ id: _id, title: _title, ...question }) => question);
  return canonicalJson([
    session_id,
    asked,
    context,
    require_ack,
    ...(to ? [to.toSorted()] : []),
    ...(customer ? [customer.id] : []),
  ]);
}
