import type { Issue } from '../shared/errors';
import type { Checked } from '../shared/shape';
import { oneLine, trimmed } from '../shared/text';
import type { AnswerClarification } from './bodies';
import type { Answer, Question, QuestionOption } from './resource';
import { describeSchema, valueFault } from './values';

type Given = AnswerClarification['answers'][number];

function findOption({ options }: Question, choice: string): QuestionOption | undefined {
  const name = choice.trim();
  return options.find(({ id }) => id === name) ?? options.find(({ label }) => label === name);
}

function readAnswer(question: Question, given: Given, path: string, issues: Issue[]): Answer {
  const choices = given.selected_options ?? [];
  const picks = choices.map((choice) => findOption(question, choice));
  const selected = question.options.filter((option) => picks.includes(option));
  const customText = trimmed(given.custom_text);

  picks.forEach((pick, index) => {
    if (!pick) issues.push({ path: `${path}.selected_options.${index}`, message: "is no option's id or label" });
  });
  if (selected.length > 1 && !question.multiple) {
    issues.push({ path: `${path}.selected_options`, message: 'must hold one option only' });
  }
  if (customText !== null && !question.allow_custom_text) {
    issues.push({ path: `${path}.custom_text`, message: 'is not allowed for this question' });
  }
  const { schema } = question;
  const { value } = given;
  if (schema) {
    const message = value === undefined ? `is required: ${describeSchema(schema)}` : valueFault(schema, value);
    if (message) issues.push({ path: `${path}.value`, message });
  } else if (value !== undefined) {
    const message = 'is only for a question with a schema: send `selected_options` or `custom_text`';
    issues.push({ path: `${path}.value`, message });
  } else if (choices.length === 0 && customText === null)
    issues.push({ path, message: 'needs an option or some text' });

  return {
    question_id: question.id,
    prompt: question.prompt,
    selected_options: selected.map(({ id }) => id),
    selected_labels: selected.map(({ label }) => label),
    custom_text: customText,
    ...(value !== undefined && { value }),
  };
}

/** Checks that `given` answers every question exactly once, and gives the answers in the form in which they are kept. */
export function readAnswers(questions: Question[], given: Given[]): Checked<Answer[]> {
  const issues: Issue[] = [];
  const ids = given.map(({ question_id }) => question_id.trim());
  ids.forEach((id, index) => {
    const path = `answers.${index}.question_id`;
    if (!questions.some((question) => question.id === id)) issues.push({ path, message: "is no question's id" });
    else if (ids.indexOf(id) < index) issues.push({ path, message: 'is answered twice' });
  });
  const value = questions.flatMap((question) => {
    const index = ids.indexOf(question.id);
    const answer = given[index];
    if (answer) return [readAnswer(question, answer, `answers.${index}`, issues)];
    issues.push({ path: 'answers', message: `has no answer to "${oneLine(question.id, 60)}"` });
    return [];
  });
  return issues.length === 0 ? { ok: true, value } : { ok: false, issues };
}
