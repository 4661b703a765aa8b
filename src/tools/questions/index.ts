import { MAX_QUESTIONS, MAX_REQUEST_BYTES, type CreateClarification } from '../../domain/clarifications/bodies';
import { isRecord, MAX_JSON_DEPTH } from '../../domain/shared/json';
import { parse } from '../../domain/shared/shape';
import { readArguments } from '../arguments';
import { askArguments } from '../definitions';
import { looksLikeJson, refuse, unpack } from '../json-text';
import { asGiven, asId, asText, endsInQuestionMark, isBlank, isProse, KEYS, pick, plainKey } from './fields';
import { unknownEntries, withUsableIds, type Fields } from './fields';
import { checkAtMost, kindOf, type Kind } from './kind';
import { findOptions, notesOn, readOptions } from './options';
import { formOf, refuseFiles, schemaOf, withChoices } from './schema';

/*
 * Models write `ask_user` in the shapes that they have learnt from other tools, and in their own language. This turns
 * any plain shape into the REST form. A question decides nothing by itself, so it is safe to be generous here. What
 * cannot be read is passed on unchanged, for the usual check to refuse by name.
 */

/** Questions as the model wrote them, each taken out of whatever wrapped it. */
interface Found {
  questions: Fields[];
  context?: string;
  /** What else the person must be told, which goes under the context. */
  notes?: string[];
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

/** Where a question keeps the kind that was given beside it. No key of JSON is a symbol. */
const KIND = Symbol();

function kindFor(question: Fields & { [KIND]?: Kind }): Kind {
  const own = Object.entries(kindOf(question)).filter(([, value]) => value !== undefined);
  return { ...question[KIND], ...Object.fromEntries(own) };
}

/** Comes before any work that is done for each question. */
function checkCount(questions: Fields[]): void {
  if (questions.length > MAX_QUESTIONS) refuse(['questions'], `must be a list of 1 to ${MAX_QUESTIONS} items`);
}

function readQuestion(given: Fields): Fields {
  const fields = withChoices(given);
  const prompt = promptOf(fields);
  const title = pick(fields, KEYS.title, asText);
  const kind = kindFor(fields);
  const schema = schemaOf(fields);
  const options = readOptions(findOptions(fields)) ?? (kind.yesOrNo && !schema ? ['Yes', 'No'] : undefined);
  const hasOptions = Array.isArray(options) && options.length > 0;
  if (hasOptions) checkAtMost(kind, options.length);
  else refuseFiles(fields, prompt);
  return {
    id: pick(fields, KEYS.id, asId),
    title: title === prompt ? undefined : title,
    prompt,
    options,
    // Several values, such as dates, can only be given as text.
    schema: hasOptions || kind.multiple ? undefined : schema,
    multiple: kind.multiple,
    // With no options, text is the only way to answer.
    allow_custom_text: hasOptions ? kind.customText : undefined,
  };
}

/** Options and flags that stand beside some questions apply to each of them that has none of its own. */
function withDefaults(questions: Fields[], beside: Fields): Fields[] {
  checkCount(questions);
  const kind = kindOf(beside);
  const options = unpack(findOptions(beside), ['options']);
  if (options === undefined) refuseFiles(beside);
  const schema = questions.length === 1 ? schemaOf(beside) : undefined;
  const lists = typeof options === 'object' && options !== null ? Object.values(options) : [];
  const isOneListEach = questions.length > 1 && lists.length === questions.length && lists.every(Array.isArray);
  return questions.map((question, index) => ({
    ...(schema && { schema }),
    ...question,
    options: findOptions(question) ?? (isOneListEach ? lists[index] : options),
    [KIND]: { ...kind, ...kindFor(question) },
  }));
}

/** Splits `{question, question2, options2}` by the keys' numbers. Undefined unless some prompt has a number. */
function splitNumbered(fields: Fields): Fields[] | undefined {
  const byNumber = new Map<string, [string, unknown][]>();
  for (const [key, value] of Object.entries(fields)) {
    const [, name = '', number = ''] = /^(\D*)(\d+)$/.exec(plainKey(key)) ?? [undefined, key];
    if (!byNumber.has(number)) byNumber.set(number, []);
    byNumber.get(number)?.push([name, value]);
  }
  const hasPrompt = (group: Fields): boolean => pick(group, KEYS.prompt, asPlainText) !== undefined;
  const { '': unnumbered = {}, ...numbered } = Object.fromEntries(
    [...byNumber].map(([number, entries]) => [number, Object.fromEntries(entries)]),
  );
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
  const first = promptOf(fields);
  if (hasPrompt) return [fields, ...asked.filter(({ prompt }) => prompt !== first)];
  if (hasOptions && asked.length > 1) return withDefaults(asked, fields);
  return hasOptions && first !== undefined ? [fields] : undefined;
}

function combine(parts: Found[]): Found {
  const contexts = new Set(parts.flatMap(({ context }) => context ?? []));
  return {
    questions: parts.flatMap(({ questions }) => questions),
    context: [...contexts].join('\n') || undefined,
    notes: parts.flatMap(({ notes = [] }) => notes),
  };
}

/** A form's own prompt goes above its questions, or on each of them where there are other questions too. */
function fromForm(form: Fields[], around: Fields, isAlone: boolean): Found {
  const context = pick(around, KEYS.context, asContext);
  const prompt = pick(around, KEYS.prompt, asPlainText);
  const [only, other] = form;
  if (prompt !== undefined && only && !other && !endsInQuestionMark(only.prompt))
    return { questions: [{ ...only, title: only.prompt, prompt }], context };
  if (!isAlone) return { questions: form.map((question) => ({ ...question, title: prompt })), context };
  return { questions: form, context, notes: prompt === undefined ? [] : [prompt] };
}

const NOT_QUESTIONS = [...KEYS.options.filter((key) => key !== 'items'), ...KEYS.context, ...KEYS.hidden];

/** Finds the questions in a value, however deep they are wrapped. */
function findQuestions(given: unknown, depth: number, isAlone = true): Found {
  if (depth > MAX_JSON_DEPTH) refuse(['questions'], `must be at most ${MAX_JSON_DEPTH} levels deep`);
  const value = unpack(given, ['questions']);
  const isOnly = isAlone && !(Array.isArray(value) && value.length > 1);
  const findInside = (inner: unknown): Found => findQuestions(inner, depth + 1, isOnly);
  if (looksLikeJson(value)) refuse(['questions'], 'must be a list, and this text is not valid JSON');
  if (Array.isArray(value)) return combine(value.filter((item) => !isBlank(item)).map(findInside));
  if (!isRecord(value)) return { questions: [typeof value === 'string' ? { prompt: value } : {}] };

  const context = pick(value, KEYS.context, asContext);
  const nested = pick(value, ['questions'], asGiven) ?? pick(value, ['prompt', 'question'], asNested);
  if (nested !== undefined) {
    const found = findInside(nested);
    const beside = Object.fromEntries(Object.entries(value).filter(([, inner]) => inner !== nested));
    const notes = [...notesOn(beside), ...(found.notes ?? [])];
    return { questions: withDefaults(found.questions, beside), context: context ?? found.context, notes };
  }
  const form = pick(value, KEYS.options, asGiven) === undefined && formOf(value);
  if (form) return fromForm(form, value, isAlone);
  const questions = splitNumbered(value) ?? asQuestions(value);
  if (questions) return { questions, context, notes: notesOn(value) };

  // What is left is a map of questions, such as `{"size": "Which size?"}`, or a wrapper.
  const parts = Object.entries(value).flatMap(([key, inner]): Found[] => {
    if (NOT_QUESTIONS.includes(plainKey(key))) return [];
    if (endsInQuestionMark(key) && Array.isArray(inner)) return [{ questions: [{ prompt: key, options: inner }] }];
    return endsInQuestionMark(inner) || asNested(inner) !== undefined ? [findInside(inner)] : [];
  });
  const found = combine(parts.filter((part) => part.questions.some((each) => promptOf(each) !== undefined)));
  if (found.questions.length === 0) return { questions: [value], context, notes: notesOn(value) };
  const kind = kindOf(value);
  const withKind = found.questions.map((question) => ({ ...question, [KIND]: { ...kind, ...kindFor(question) } }));
  return { ...found, questions: withKind, context: context ?? found.context };
}

/** What a model wrote for `ask_user`, as the fields of a clarification's body. A key that changes nothing is dropped. */
export function readAskArguments(given: unknown): Pick<CreateClarification, 'questions' | 'context'> {
  const { questions, notes = [], ...found } = findQuestions(readArguments(given, MAX_REQUEST_BYTES), 0);
  checkCount(questions);
  const context = [found.context ?? [], notes].flat().join('\n') || undefined;
  return parse(askArguments, { questions: withUsableIds(questions.map(readQuestion)), context });
}
