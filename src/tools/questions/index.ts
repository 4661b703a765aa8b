import type { CreateClarification } from '../../domain/clarifications/bodies';
import { isRecord, MAX_JSON_DEPTH } from '../../domain/shared/json';
import { parse } from '../../domain/shared/shape';
import { readArguments } from '../arguments';
import { askArguments } from '../definitions';
import { looksLikeJson, refuse, unpack } from '../json-text';
import { asFlag, asGiven, asId, asText, endsInQuestionMark, isBlank, isProse, KEYS, pick, plainKey } from './fields';
import { unknownEntries, withUsableIds, type Fields } from './fields';
import { findOptions, readOptions } from './options';

/*
 * Models write `ask_user` in the shapes that they have learnt from other tools, and in their own language. This turns
 * any plain shape into the REST form. A question decides nothing by itself, so it is safe to be generous here. What
 * cannot be read is passed on unchanged, for the usual check to refuse by name.
 */

/** Questions as the model wrote them, each taken out of whatever wrapped it. */
interface Found {
  questions: Fields[];
  context?: string;
}

/** Text, unless it is JSON for an object or a list. */
function asPlainText(value: unknown): string | undefined {
  return asNested(value) === undefined ? asText(value) : undefined;
}

function asNested(value: unknown): unknown {
  const nested = unpack(value, ['questions']);
  return typeof nested === 'object' ? asGiven(nested) : undefined;
}

function asContext(value: unknown): string | undefined {
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : asText(value);
}

/** With no usual key, the prompt is the only text that ends in a question mark, or else the longest sentence. */
function promptOf(fields: Fields): string | undefined {
  const prompt = pick(fields, KEYS.prompt, asText);
  if (prompt !== undefined) return prompt;
  const asked = Object.values(fields).filter(endsInQuestionMark);
  if (asked.length === 1) return asked[0];

  const title = pick(fields, [...KEYS.title, 'name'], asText);
  const description = pick(fields, KEYS.description, asText);
  const unknown = unknownEntries(fields).filter(([, value]) => !looksLikeJson(value));
  const sentences = [description, title, ...unknown.map(([, value]) => asPlainText(value))].filter(isProse);
  const longest = sentences.sort((a, b) => b.length - a.length)[0];
  // A single word, such as "Size", is a question only if there are options to choose from.
  return longest ?? (findOptions(fields) === undefined ? undefined : (title ?? description));
}

function readQuestion(fields: Fields): Fields {
  const prompt = promptOf(fields);
  const title = pick(fields, KEYS.title, asText);
  const options = readOptions(findOptions(fields));
  const hasOptions = Array.isArray(options) && options.length > 0;
  const type = plainKey(pick(fields, ['type'], asText) ?? '');
  const typeSaysMultiple = /^(multi(ple)?(select)?|checkbox(es)?)$/.test(type);
  return {
    id: pick(fields, KEYS.id, asId),
    title: title === prompt ? undefined : title,
    prompt,
    options,
    multiple: pick(fields, KEYS.multiple, asFlag) ?? (typeSaysMultiple || undefined),
    // With no options, text is the only way to answer.
    allow_custom_text: hasOptions ? pick(fields, KEYS.customText, asFlag) : undefined,
  };
}

/** Options and flags that stand beside some questions apply to each of them that has none of its own. */
function withDefaults(questions: Fields[], beside: Fields): Fields[] {
  const options = unpack(findOptions(beside), ['options']);
  const lists = typeof options === 'object' && options !== null ? Object.values(options) : [];
  const isOneListEach = questions.length > 1 && lists.length === questions.length && lists.every(Array.isArray);
  return questions.map((question, index) => ({
    ...question,
    options: findOptions(question) ?? (isOneListEach ? lists[index] : options),
    multiple: pick(question, KEYS.multiple, asFlag) ?? pick(beside, KEYS.multiple, asFlag),
    allow_custom_text: pick(question, KEYS.customText, asFlag) ?? pick(beside, KEYS.customText, asFlag),
  }));
}

/** Splits `{question, question2, options2}` by the keys' numbers. Undefined unless some prompt has a number. */
function splitNumbered(fields: Fields): Fields[] | undefined {
  const byNumber = new Map<string, Fields>();
  for (const [key, value] of Object.entries(fields)) {
    const [, name = '', number = ''] = /^(\D*)(\d+)$/.exec(plainKey(key)) ?? [undefined, key];
    byNumber.set(number, { ...byNumber.get(number), [name]: value });
  }
  const hasPrompt = (group: Fields): boolean => pick(group, KEYS.prompt, asPlainText) !== undefined;
  const { '': unnumbered = {}, ...numbered } = Object.fromEntries(byNumber);
  const questions = Object.values(numbered).filter(hasPrompt);
  if (questions.length === 0) return undefined;
  // A `message` beside numbered questions only introduces them.
  const hasFirst = pick(unnumbered, ['prompt', 'question'], asPlainText) !== undefined;
  return hasFirst ? [unnumbered, ...questions] : withDefaults(questions, unnumbered);
}

/** The questions of an object that is itself a question. Undefined for a map of questions, or a wrapper. */
function asQuestions(fields: Fields): Fields[] | undefined {
  const hasPrompt = pick(fields, KEYS.prompt, asPlainText) !== undefined;
  const hasOptions = findOptions(fields) !== undefined;
  const asked = unknownEntries(fields).flatMap(([, value]) => (endsInQuestionMark(value) ? [{ prompt: value }] : []));
  // A further question may stand beside the first, as `follow_up` does.
  if (hasPrompt) return [fields, ...asked.filter(({ prompt }) => prompt !== promptOf(fields))];
  if (hasOptions && asked.length > 1) return withDefaults(asked, fields);
  return hasOptions && promptOf(fields) !== undefined ? [fields] : undefined;
}

function combine(parts: Found[]): Found {
  const contexts = new Set(parts.flatMap(({ context }) => context ?? []));
  return { questions: parts.flatMap(({ questions }) => questions), context: [...contexts].join('\n') || undefined };
}

const NOT_QUESTIONS = [...KEYS.options.filter((key) => key !== 'items'), ...KEYS.context, ...KEYS.hidden];

/** Finds the questions in a value, however deep they are wrapped. */
function findQuestions(given: unknown, depth: number): Found {
  if (depth > MAX_JSON_DEPTH) refuse(['questions'], `must be at most ${MAX_JSON_DEPTH} levels deep`);
  const value = unpack(given, ['questions']);
  const findInside = (inner: unknown): Found => findQuestions(inner, depth + 1);
  if (looksLikeJson(value)) refuse(['questions'], 'must be a list, and this text is not valid JSON');
  if (Array.isArray(value)) return combine(value.filter((item) => !isBlank(item)).map(findInside));
  if (!isRecord(value)) return { questions: [typeof value === 'string' ? { prompt: value } : {}] };

  const context = pick(value, KEYS.context, asContext);
  const nested = pick(value, ['questions'], asGiven) ?? pick(value, ['prompt', 'question'], asNested);
  if (nested !== undefined) {
    const found = findInside(nested);
    const beside = Object.fromEntries(Object.entries(value).filter(([, inner]) => inner !== nested));
    return { questions: withDefaults(found.questions, beside), context: context ?? found.context };
  }
  const questions = splitNumbered(value) ?? asQuestions(value);
  if (questions) return { questions, context };

  // What is left is a map of questions, such as `{"size": "Which size?"}`, or a wrapper.
  const parts = Object.entries(value).flatMap(([key, inner]): Found[] => {
    if (NOT_QUESTIONS.includes(plainKey(key))) return [];
    if (endsInQuestionMark(key) && Array.isArray(inner)) return [{ questions: [{ prompt: key, options: inner }] }];
    return endsInQuestionMark(inner) || asNested(inner) !== undefined ? [findInside(inner)] : [];
  });
  const found = combine(parts.filter((part) => part.questions.some((each) => promptOf(each) !== undefined)));
  return found.questions.length > 0 ? { ...found, context: context ?? found.context } : { questions: [value], context };
}

/** What a model wrote for `ask_user`, as the fields of a clarification's body. Whatever has no place there is dropped. */
export function readAskArguments(given: unknown): Pick<CreateClarification, 'questions' | 'context'> {
  const { questions, context } = findQuestions(readArguments(given), 0);
  return parse(askArguments, { questions: withUsableIds(questions.map(readQuestion)), context });
}
