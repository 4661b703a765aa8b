import type { Clarification, Question } from '../../../domain/clarifications/resource';
import { MAX_ANSWER_LENGTH, valueFault, type Value, type ValueSchema } from '../../../domain/clarifications/values';
import type { AllLabels } from '../labels';
import { readNumber, type Reading } from './schema-fields';

/** For a typed question, `text` is what its control holds. */
export interface DraftAnswer {
  picks: string[];
  text: string;
}

/** What has been entered so far, with the answers in question order. */
export interface Draft {
  answers: (DraftAnswer | null)[];
  reason: string;
}

export const BLANK: Draft = { answers: [], reason: '' };

const isDateTime = (schema: ValueSchema): boolean => schema.type === 'string' && schema.format === 'date-time';

/** The wall clock's time here, as a `datetime-local` box holds it. */
function localTime(date: Date): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** What is entered for a question: at first, its schema's default. */
export function givenTo({ answers }: Draft, { schema }: Question, index: number): DraftAnswer {
  const start = String(schema?.default ?? '');
  return (
    answers[index] ?? { picks: [], text: start && schema && isDateTime(schema) ? localTime(new Date(start)) : start }
  );
}

export function toggled({ multiple }: Question, picks: string[], id: string): string[] {
  if (!multiple) return [id];
  return picks.includes(id) ? picks.filter((pick) => pick !== id) : [...picks, id];
}

export function lengthFault(text: string, labels: AllLabels): string | undefined {
  const over = [...text].length - MAX_ANSWER_LENGTH;
  return over > 0 ? labels.shortenBy(over) : undefined;
}

/** A `datetime-local` box's text with this browser's offset. Empty for a time that the clocks skip. */
function withOffset(text: string): string {
  const date = new Date(text);
  if (Number.isNaN(date.getTime()) || localTime(date) !== text) return '';
  const offset = -date.getTimezoneOffset();
  return `${text}:00${offset < 0 ? '-' : '+'}${new Date(Math.abs(offset) * 60_000).toISOString().slice(11, 16)}`;
}

export function readValue(schema: ValueSchema, typed: string, labels: AllLabels): Reading<Value> {
  const text = typed.trim();
  if (schema.type === 'boolean') return text ? { value: text === 'true' } : { fault: labels.chooseOption };
  if (isDateTime(schema) && Date.parse(text) && !withOffset(text)) return { fault: labels.skippedTime };
  const isText = schema.type === 'string' || text === '';
  const reading = isText ? { value: isDateTime(schema) ? withOffset(text) : text } : readNumber(text, labels);
  if ('fault' in reading || !valueFault(schema, reading.value)) return reading;
  return { fault: lengthFault(text, labels) ?? labels.wanted(schema) };
}

/** One question's part of the `answer` command, or what is wrong with it. */
export function readAnswer(question: Question, { picks, text }: DraftAnswer, labels: AllLabels): Reading<object> {
  const { id: question_id, options, schema } = question;
  if (schema) {
    const reading = readValue(schema, text, labels);
    return 'fault' in reading ? reading : { value: { question_id, value: reading.value } };
  }
  if (picks.length === 0 && text.trim() === '') {
    if (options.length === 0) return { fault: labels.writeAnAnswer };
    return { fault: question.allow_custom_text ? labels.chooseOrWrite : labels.chooseOption };
  }
  const fault = lengthFault(text, labels);
  return fault ? { fault } : { value: { question_id, selected_options: picks, custom_text: text.trim() || undefined } };
}

export function valueInWords(schema: ValueSchema | undefined, value: Value, { yes, no, locale }: AllLabels): string {
  if (typeof value === 'boolean') return value ? yes : no;
  const format = schema?.type === 'string' && schema.format;
  if (format === 'date') return new Date(value).toLocaleDateString(locale, { dateStyle: 'full', timeZone: 'UTC' });
  if (format === 'date-time') return new Date(value).toLocaleString(locale, { dateStyle: 'full', timeStyle: 'short' });
  return String(value);
}

/** Whether the answer that counted for a question is the one entered here. */
function wasUsed(
  { questions, response }: Clarification,
  index: number,
  given: DraftAnswer,
  labels: AllLabels,
): boolean {
  const schema = questions[index]?.schema;
  const answer = response?.answers[index];
  if (!answer) return false;
  if (!schema) return given.text.trim() === (answer.custom_text ?? '');
  const reading = readValue(schema, given.text, labels);
  return 'value' in reading && reading.value === answer.value;
}

/** What was typed here and is not part of the outcome. */
export function unusedText(asked: Clarification, { answers, reason }: Draft, labels: AllLabels): string {
  const typed = answers.map((given, index) =>
    !given || asked.questions[index]?.schema?.type === 'boolean' || wasUsed(asked, index, given, labels)
      ? ''
      : given.text,
  );
  return [...typed, reason.trim() === asked.response?.reason ? '' : reason]
    .map((text) => text.trim())
    .filter(Boolean)
    .join('\n\n');
}

/** Whether something was entered here, and the response that counted is somebody else's or says something else. */
export function lostToAnotherResponse(asked: Clarification, draft: Draft, by: string, labels: AllLabels): boolean {
  const { response, questions } = asked;
  const entered =
    draft.reason.trim() !== '' || draft.answers.some((given) => given?.picks.length || given?.text.trim());
  if (!response || !entered) return false;
  if (response.by !== by) return true;
  if (response.answers.length === 0) return (response.reason ?? '') !== draft.reason.trim() || !response.reason;
  return questions.some((question, index) => {
    const given = givenTo(draft, question, index);
    const picked = [...(response.answers[index]?.selected_options ?? [])];
    return [...given.picks].sort().join() !== picked.sort().join() || !wasUsed(asked, index, given, labels);
  });
}
