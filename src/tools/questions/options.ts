import { MAX_OPTIONS } from '../../domain/clarifications/bodies';
import { isRecord } from '../../domain/shared/json';
import { looksLikeJson, spellsNull, unpack } from '../json-text';
import { asGiven, asId, asText, endsInQuestionMark, isBlank, isProse, KEYS, pick, plainKey } from './fields';
import { isInSchema } from './schema';
import { unknownEntries, withUsableIds, type Fields } from './fields';

/* Finds a question's options, and reads each as `{id, label, description}`. */

const LABEL_KEYS = ['label', 'text', 'title', 'name'];
/** These hold the label if nothing better does. Beside a label, they hold a code or an explanation. */
const FALLBACK_LABEL_KEYS = ['option', 'choice', 'answer', 'content', 'value', 'description', 'id', 'key'];
/** Matches keys such as `display_name` and `optionText`. */
const NAMES_A_LABEL = /^display|(label|text|title|name|caption)$/;
/** Matches `s`, `size_1` and `A`, but not `Small`. */
const CODE = /^([a-z\d_-]+|[A-Z])$/;

/** The text that a person should see for an option. */
function labelOf(option: Fields): string | undefined {
  const others = unknownEntries(option).filter(([key]) => !FALLBACK_LABEL_KEYS.includes(plainKey(key)));
  const named = others.find(([key]) => NAMES_A_LABEL.test(plainKey(key)))?.[1];
  const label = pick(option, LABEL_KEYS, asText) ?? asText(named);
  if (label !== undefined) return label;

  const fallback = pick(option, FALLBACK_LABEL_KEYS, asText);
  if (fallback !== undefined && !CODE.test(fallback)) return fallback;
  const texts = others.map(([, value]) => value).filter((value) => typeof value === 'string');
  return texts.find((text) => isProse(text) || /^\p{Lu}\p{Ll}/u.test(text)) ?? fallback;
}

/** A label for a record that has none, such as `{"date": "2026-03-01", "time": "10:00"}`. */
function joinValues(option: Fields): string | undefined {
  const values = Object.values(option).map((value) => (typeof value === 'boolean' ? undefined : asText(value)));
  return values.filter((value) => value !== undefined).join(', ') || undefined;
}

/** Records that share a name, as two sizes of one shirt do, are labelled with all their values. */
function readDistinctOptions(items: unknown[]): unknown[] {
  const options = items.map(readOption);
  const counts = new Map<unknown, number>();
  for (const option of options) {
    const label = isRecord(option) ? option.label : option;
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  return options.map((option, index) => {
    const item = items[index];
    if (!isRecord(option) || !isRecord(item) || option.description !== undefined || 'label' in item) return option;
    return counts.get(option.label) === 1 ? option : { ...option, label: joinValues(item) };
  });
}

function readOption(given: unknown): unknown {
  if (Array.isArray(given) && given.length === 2) return readOptionEntry(asText(given[0]) ?? '', given[1]);
  if (!isRecord(given)) return asText(given) ?? given;
  const [only, ...others] = Object.entries(given);
  const isEntry = only && others.length === 0 && !namesAField(only[0]);
  if (isEntry) return readOptionEntry(...only);
  const label = labelOf(given) ?? joinValues(given);
  const description = pick(given, KEYS.description, asText);
  return { id: pick(given, ['id'], asId), label, description: description === label ? undefined : description };
}

function namesAField(key: string): boolean {
  return FALLBACK_LABEL_KEYS.includes(plainKey(key)) || NAMES_A_LABEL.test(plainKey(key));
}

/** An entry of `{"s": "Small"}`, whose key is a code, or of `{"Small": "Fits one"}`, whose key is the label. */
function readOptionEntry(key: string, value: unknown): unknown {
  if (isRecord(value)) return readOption({ ...value, label: pick(value, LABEL_KEYS, asText) ?? key });
  const text = typeof value === 'boolean' ? undefined : asText(value);
  if (!CODE.test(key) || text === undefined) return { label: key, description: text };
  // In `{"small": "$5"}` the key is the only word that the person has.
  return { label: text, ...(/^[a-z]{3,}$/.test(key) && !/\p{L}/u.test(text) && { description: key }) };
}

/** Splits at the strongest separator that the text has. The comma in "1,000" is not a separator. */
function splitOptions(line: string): string[] {
  const text = line.replace(/^\s*\[([^[\]]*)\]\s*$/, '$1');
  const separator = [/\n/, /\|/, /[;；]/, /[，、]|(?<!\d),|,(?!\d)/].find((each) => each.test(text.trim()));
  return (separator ? text.split(separator) : [text]).map((part) => part.trim());
}

/** A list of texts as Python prints it. */
const SINGLE_QUOTED_LIST = /^\['[^'\\]*'(, ?'[^'\\]*')*\]$/;

/** Takes a list, a map, JSON text or a line with separators. */
export function readOptions(given: unknown): unknown {
  const value = unpack(given, ['options']);
  if (spellsNull(value)) return undefined;
  if (typeof value === 'string' && SINGLE_QUOTED_LIST.test(value.trim()))
    return readOptions(value.trim().slice(2, -2).split(/', ?'/));
  if (value === undefined || looksLikeJson(value)) return value;
  if (isRecord(value)) {
    const inner = pick(value, [...KEYS.options, 'option', 'item'], asGiven);
    if (inner !== undefined) return readOptions(inner);
    if (pick(value, ['label'], asText) !== undefined) return [readOption(value)];
    return Object.entries(value).map((entry) => readOptionEntry(...entry));
  }
  const items: unknown[] = Array.isArray(value) ? value : splitOptions(asText(value) ?? '');
  const listed = (items.length === 1 ? items.flat() : items).filter((item) => !isBlank(item));
  if (listed.length > MAX_OPTIONS) return listed;
  return withUsableIds(readDistinctOptions(listed.map((item) => unpack(item, ['options']))));
}

function looksLikeQuestion(item: unknown): boolean {
  if (!isRecord(item)) return endsInQuestionMark(item);
  const hasPrompt = pick(item, ['prompt', 'question'], asGiven) !== undefined;
  return hasPrompt || Object.values(item).some((value) => endsInQuestionMark(value) || Array.isArray(value));
}

function looksLikeOptions(value: unknown): boolean {
  return Array.isArray(value) && value.length > 1 && !value.some(looksLikeQuestion);
}

/** Keys that say what an answer must hold or look like. */
const DESCRIBES_THE_ANSWER =
  /^(accept|required|need|missing|example)|(field|column|input|format|extension|filetype|mimetype|keyword)s?$|info(rmation)?$|^(m(in|ax)(imum|value|length)?|range|pattern|unit|字段)$/;
const WORD_FOR_OPTIONS =
  /^(op[ctzç]\p{L}*|choi\p{L}*|candidates|variants|possibilities|selections|replies|responses|menu|list|auswahl|варианты|옵션|선택지)$|选项|選項|選択肢|候选/u;
const ASKS_TO_CHOOSE = /\b(which|choose|pick|select)\b|[哪选選]/;

/** A list holds options if its key says so, or names what is asked for, as `sizes` does beside "What size?". */
function holdsOptions(key: string, fields: Fields): boolean {
  const name = plainKey(key);
  if (DESCRIBES_THE_ANSWER.test(name)) return false;
  const said = Object.values(fields).filter(isProse).join(' ').toLowerCase();
  return WORD_FOR_OPTIONS.test(name) || ASKS_TO_CHOOSE.test(said) || said.includes(name.replace(/e?s$/, ''));
}

/** A line for each list that is not the options, and each rule for the answer, so that the person is told of it. */
export function notesOn(fields: Fields): string[] {
  const options = findOptions(fields);
  return unknownEntries(fields).flatMap(([key, given]) => {
    const value = unpack(given, ['questions']);
    const items = [value].flat();
    const isLeftOver = options === undefined && Array.isArray(value);
    if (given === options || isInSchema(fields, key) || items.some(looksLikeQuestion)) return [];
    if (!isLeftOver && !DESCRIBES_THE_ANSWER.test(plainKey(key))) return [];
    const texts = items.flatMap((item) => (isRecord(item) ? joinValues(item) : asText(item)) ?? []);
    return texts.length > 0 ? `${key}: ${texts.join(', ')}` : [];
  });
}

/**
 * What stands for a question's options, not yet read. That is the value of a usual key, or of a key that ends in one,
 * as `possible_answers` does. Failing that, it is the values of `option1`, `option2` and so on, or the only list,
 * if it seems to hold them.
 */
export function findOptions(fields: Fields): unknown {
  const usual = pick(fields, KEYS.options, asGiven);
  if (usual !== undefined) return usual;
  const others = unknownEntries(fields).filter(([key]) => !endsInQuestionMark(key));
  const valuesUnder = (pattern: RegExp): unknown[] =>
    others.flatMap(([key, value]) => (pattern.test(plainKey(key)) ? [value] : []));

  const named = valuesUnder(/(options|choices|answers)$/).find(
    (value) => typeof unpack(value, ['options']) === 'object' || isProse(value),
  );
  if (named !== undefined) return asGiven(named);
  const numbered = valuesUnder(/^(option|choice)(\d+|[a-z])$/);
  if (numbered.length > 1) return numbered;
  const [list, ...more] = others.filter(([, value]) => looksLikeOptions(unpack(value, ['options'])));
  return list && more.length === 0 && holdsOptions(list[0], fields) ? list[1] : undefined;
}
