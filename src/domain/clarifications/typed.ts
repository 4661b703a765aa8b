import { readReply } from '../replies';
import { exceedsCodePoints, fold } from '../shared/text';
import { MAX_ANSWER_LENGTH, type AnswerClarification } from './bodies';
import type { Question, QuestionOption } from './resource';
import { readValue, type Misreading } from './written';

/* Reads a chat message as the answer to one question. */

/** Without case, width, extra spaces, quotes around it and closing punctuation. */
function plain(text: string): string {
  return fold(text)
    .replace(/\s+/g, ' ')
    .replace(/^[ "'“”‘’«»「」]+|[ "'“”‘’«»「」.。!]+$/g, '');
}

function optionNamed({ options }: Pick<Question, 'options'>, text: string): QuestionOption | undefined {
  const name = plain(text);
  const exact = options.filter(({ label }) => label === text.trim());
  const labelled = exact.length > 0 ? exact : options.filter(({ label }) => name !== '' && plain(label) === name);
  if (labelled.length > 0) return labelled.length === 1 ? labelled[0] : undefined;

  const number = /^(?:option |number |no\. ?|#|\(|第|选)?(\d{1,2})[)个项]?$/.exec(name)?.[1];
  // Among "2 nights" and "4 nights", a "2" could be either.
  const isAmbiguous = options.some(
    ({ label }, index) =>
      index + 1 !== Number(number) && plain(label).match(/\d+/g)?.map(Number).includes(Number(number)),
  );
  const labelsAreNumbers = options.some(({ label }) => /^\d+$/.test(plain(label)));
  return isAmbiguous || labelsAreNumbers ? undefined : options[Number(number) - 1];
}

/** Whether each option can be chosen by its position, which a number in a label can prevent. */
export function takesNumbers(options: QuestionOption[]): boolean {
  return options.every((option, index) => optionNamed({ options }, String(index + 1)) === option);
}

function optionsNamed(question: Question, text: string): QuestionOption[] {
  const whole = optionNamed(question, text);
  if (whole) return [whole];
  const parts = text.split(/[,;，；、&+和]| and |(?<=\d) (?=\d)/i);
  const picks = parts.filter((part) => part.trim() !== '').map((part) => optionNamed(question, part));
  return picks.every((pick) => pick !== undefined) ? [...new Set(picks)] : [];
}

/** Undefined if the text is no answer that this question takes. */
export function readTypedAnswer(question: Question, text: string): AnswerClarification['answers'][number] | undefined {
  if (text.trim() === '' || exceedsCodePoints(text, MAX_ANSWER_LENGTH)) return undefined;
  if (question.schema) {
    const read = readValue(question.schema, text, question.prompt);
    return read.ok ? { question_id: question.id, value: read.value } : undefined;
  }
  const picks = optionsNamed(question, text);
  if (picks.length === 1 || (picks.length > 1 && question.multiple)) {
    return { question_id: question.id, selected_options: picks.map(({ id }) => id) };
  }
  return question.allow_custom_text ? { question_id: question.id, custom_text: text } : undefined;
}

/**
 * Why a try at the value that is asked for gave none, so that its writer can be asked again. "Why do you ask?" and
 * "never mind" are no such try, and are for the agent.
 */
export function misreadingOf([question, other]: Question[], text: string): Misreading | undefined {
  const read = question?.schema && !other ? readValue(question.schema, text, question.prompt) : undefined;
  if (!read || read.ok) return undefined;
  if (read.why !== 'unreadable') return read;
  const words = text.trim().split(/\s+/).length;
  const isShort = words <= (/\d|\S@/.test(text) ? 10 : 3) && text.length <= 200;
  const isAside = /[?？]\s*$/.test(text) || /cancel|never ?mind|取消/i.test(text) || readReply(text) === 'decline';
  return isShort && !isAside ? read : undefined;
}

/** A message can answer a clarification only if that has a single question. */
export function readSoleAnswer([question, other]: Question[], text: string): ReturnType<typeof readTypedAnswer> {
  return question && !other ? readTypedAnswer(question, text) : undefined;
}
