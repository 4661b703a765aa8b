import type { Clarification, Question } from '../api/types';

/** The API's limit for an answer's text and for a reason, in code points. */
const MAX_TEXT = 2000;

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

export function givenTo({ answers }: Draft, index: number): DraftAnswer {
  return answers[index] ?? { picks: [], text: '' };
}

export function toggled({ multiple }: Question, picks: string[], id: string): string[] {
  if (!multiple) return [id];
  return picks.includes(id) ? picks.filter((pick) => pick !== id) : [...picks, id];
}

export function lengthFault(text: string): string | undefined {
  const over = [...text].length - MAX_TEXT;
  return over > 0 ? `This is too long. Shorten it by ${over} character${over === 1 ? '' : 's'}.` : undefined;
}

export function faultOf({ options, allow_custom_text }: Question, { picks, text }: DraftAnswer): string | undefined {
  if (picks.length > 0 || text.trim() !== '') return lengthFault(text);
  if (options.length === 0) return 'Write an answer.';
  return allow_custom_text ? 'Choose an option, or write an answer.' : 'Choose an option.';
}

export function answersOf(questions: Question[], draft: Draft): object[] {
  return questions.map(({ id }, index) => {
    const { picks, text } = givenTo(draft, index);
    return { question_id: id, selected_options: picks, custom_text: text.trim() || undefined };
  });
}

/** What was typed here and is not part of the outcome. */
export function unusedText({ response }: Clarification, { answers, reason }: Draft): string {
  const used = [response?.reason, ...(response?.answers ?? []).map(({ custom_text }) => custom_text)];
  return [...answers.map((given) => given?.text ?? ''), reason]
    .map((text) => text.trim())
    .filter((text) => text !== '' && !used.includes(text))
    .join('\n\n');
}

/** Whether something was entered here, and the response that counted is somebody else's or says something else. */
export function lostToAnotherResponse({ response, questions }: Clarification, draft: Draft, by: string): boolean {
  const given = questions.map((_, index) => givenTo(draft, index));
  const entered = draft.reason.trim() !== '' || given.some(({ picks, text }) => picks.length > 0 || text.trim() !== '');
  if (!response || !entered) return false;
  if (response.by !== by) return true;
  if (response.answers.length === 0) return (response.reason ?? '') !== draft.reason.trim() || !response.reason;
  return response.answers.some(({ selected_options, custom_text }, index) => {
    const { picks, text } = givenTo(draft, index);
    return picks.toSorted().join() !== selected_options.toSorted().join() || text.trim() !== (custom_text ?? '');
  });
}
