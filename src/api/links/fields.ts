import { unmasked } from '../../domain/actions/shown';
import type { AnswerClarification } from '../../domain/clarifications/bodies';
import type { Clarification, Question } from '../../domain/clarifications/resource';
import { MAX_ANSWER_LENGTH, valueFault, type Value, type ValueSchema } from '../../domain/clarifications/values';
import { escapeHtml } from '../../domain/shared/text';
import type { Words } from './words';

/* A question's controls, and the answers that a browser sends from them. The fields of question N end in `-N`. */

type Attributes = Record<string, string | number | boolean | undefined>;

const INPUT_TYPES = { date: 'date', 'date-time': 'datetime-local', email: 'email', uri: 'url' };
/** With no script, the page cannot know the reader's zone, so they choose its offset. */
const OFFSETS = [
  ...Array.from({ length: 27 }, (_, index) => (index - 12) * 60),
  ...[-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825],
]
  .sort((a, b) => a - b)
  .map((minutes) => `${minutes < 0 ? '-' : '+'}${new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16)}`);

/** Somebody's own text, with whatever could disguise it made visible. */
export function shown(text: string): string {
  return escapeHtml(unmasked(text));
}

function attributes(all: Attributes): string {
  return Object.entries(all)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([name, value]) => (value === true ? ` ${name}` : ` ${name}="${escapeHtml(String(value))}"`))
    .join('');
}

export function textArea(more: Attributes, text = ''): string {
  const all = { class: 'field', rows: 2, maxlength: MAX_ANSWER_LENGTH, dir: 'auto', ...more };
  return `<textarea${attributes(all)}>${escapeHtml(text)}</textarea>`;
}

export function writtenIn(sent: URLSearchParams | undefined, name: string): string | undefined {
  return sent?.get(name)?.replaceAll('\r\n', '\n');
}

function choice(input: Attributes, label: string, description?: string | null): string {
  const note = description ? `<small class="quiet">${shown(description)}</small>` : '';
  return `<label class="choice"><input${attributes(input)}><span class="text">${shown(label)}${note}</span></label>`;
}

/** What does not read as the schema's type stays text, which the schema then refuses. */
function valueIn(sent: URLSearchParams, schema: ValueSchema, index: number): Value | undefined {
  const text = writtenIn(sent, `value-${index}`)?.trim();
  if (!text) return undefined;
  if (schema.type === 'boolean') return text === 'true' || (text === 'false' ? false : text);
  if (schema.type !== 'string') {
    const [, digits] = /^-?(\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?$/i.exec(text) ?? [];
    const significant = (written: string): string => written.replace(/e.*|\D/g, '').replace(/^0+|0+$/g, '');
    // A number that would be rounded is not the one that they wrote.
    const isExact =
      digits !== undefined && text.length < 400 && significant(digits) === significant(String(Number(text)));
    return isExact ? Number(text) : text;
  }
  if (schema.format !== 'date-time') return text;
  return `${text}${/T\d\d:\d\d$/.test(text) ? ':00' : ''}${sent.get(`zone-${index}`) ?? ''}`;
}

function momentControl(input: Attributes, index: number, words: Words, sent?: URLSearchParams): string {
  const [, local, suffix = ''] =
    /^(.*?)(?:\.\d+)?(Z|[-+]\d\d:\d\d)?$/s.exec(String(input.value ?? '').toUpperCase()) ?? [];
  const zone = sent?.get(`zone-${index}`) ?? suffix.replace('Z', '+00:00');
  const zones = OFFSETS.map(
    (offset) => `<option${attributes({ value: offset, selected: offset === zone })}>UTC${offset}</option>`,
  );
  return `<input${attributes({ ...input, value: local })}>
<label class="quiet">${words.page.zone}<select class="field" name="zone-${index}" required><option></option>${zones.join('')}</select></label>`;
}

function valueControl(
  schema: ValueSchema,
  index: number,
  common: Attributes,
  words: Words,
  sent?: URLSearchParams,
): string {
  const name = `value-${index}`;
  const value = sent ? (sent.get(name) ?? '') : String(schema.default ?? '');
  if (schema.type === 'boolean') {
    const radio = (each: string): Attributes => ({
      type: 'radio',
      name,
      value: each,
      required: true,
      checked: value === each,
    });
    return choice(radio('true'), words.yes) + choice(radio('false'), words.no);
  }
  const field = { class: 'field', name, required: true, ...common };
  if (schema.type !== 'string') {
    const { type, minimum, maximum } = schema;
    // A browser counts steps from `min`.
    const min = type === 'integer' && minimum !== undefined ? Math.ceil(minimum) : minimum;
    return `<input${attributes({ type: 'number', ...field, value, min, max: maximum, step: type === 'integer' ? 1 : 'any' })}>`;
  }
  const lengths = { minlength: schema.minLength, maxlength: schema.maxLength ?? MAX_ANSWER_LENGTH };
  if (!schema.format) return textArea({ ...field, ...lengths }, value);
  const input = { type: INPUT_TYPES[schema.format], ...field, value };
  if (schema.format === 'date-time') return momentControl(input, index, words, sent);
  return `<input${attributes({ ...input, ...(schema.format !== 'date' && lengths) })}>`;
}

function optionControls(
  { options, multiple, allow_custom_text }: Question,
  index: number,
  common: Attributes,
  words: Words,
  sent?: URLSearchParams,
): string {
  const name = `options-${index}`;
  const input = { type: multiple ? 'checkbox' : 'radio', name, required: !multiple && !allow_custom_text };
  const choices = options.map(({ label, description }, value) =>
    choice({ ...input, value, checked: sent?.getAll(name).includes(String(value)) }, label, description),
  );
  const written = (more: Attributes): string =>
    textArea({ name: `text-${index}`, ...more }, writtenIn(sent, `text-${index}`));
  if (options.length === 0) return written({ ...common, required: true });
  return choices.join('') + (allow_custom_text ? `<label class="quiet">${words.ownWords}${written({})}</label>` : '');
}

/** What is wrong with the answer that was sent to this question, if anything. */
export function faultIn(
  sent: URLSearchParams,
  { schema }: Question,
  index: number,
  { page }: Words,
): string | undefined {
  if (!schema) return sent.has(`options-${index}`) || sent.get(`text-${index}`)?.trim() ? undefined : page.unanswered;
  const value = valueIn(sent, schema, index);
  if (value === undefined) return page.unanswered;
  if (!valueFault(schema, value)) return undefined;
  return schema.type === 'string' && schema.format === 'date-time' ? page.wantedMoment : page.wanted(schema);
}

function hintFor({ schema, multiple }: Question, { page }: Words): string | undefined {
  if (!schema) return multiple ? page.chooseAny : undefined;
  const { minimum, maximum, minLength, maxLength } = schema as Attributes;
  return (minimum ?? maximum ?? minLength ?? maxLength) === undefined ? undefined : page.wanted(schema);
}

export function fieldset(question: Question, index: number, words: Words, sent?: URLSearchParams): string {
  const { title, prompt, schema } = question;
  const fault = sent && faultIn(sent, question, index, words);
  const hint = hintFor(question, words);
  const notes = [schema?.title, schema?.description, hint !== fault && hint].filter((note) => !!note) as string[];
  const common = {
    'aria-labelledby': `prompt-${index}`,
    ...(fault && { 'aria-invalid': 'true', 'aria-describedby': `fault-${index}` }),
  };
  return [
    `<fieldset><legend class="text" id="prompt-${index}">${shown([title, prompt].filter(Boolean).join('\n'))}</legend>`,
    ...notes.map((note) => `<p class="quiet text">${shown(note)}</p>`),
    fault ? `<p class="fault" id="fault-${index}">${escapeHtml(fault)}</p>` : '',
    schema ? valueControl(schema, index, common, words, sent) : optionControls(question, index, common, words, sent),
    '</fieldset>',
  ].join('');
}

/** The answers in a sent form. An option that the question lacks is passed on as it is, to be refused. */
export function answersIn(sent: URLSearchParams, { questions }: Clarification): AnswerClarification['answers'] {
  return questions.map(({ id, options, schema }, index) =>
    schema
      ? { question_id: id, value: valueIn(sent, schema, index) }
      : {
          question_id: id,
          selected_options: sent
            .getAll(`options-${index}`)
            .map((value) => options.find((_option, number) => String(number) === value)?.id ?? `#${value}`),
          custom_text: writtenIn(sent, `text-${index}`),
        },
  );
}
