import { isRecord } from '../../domain/shared/json';
import { oneLine } from '../../domain/shared/text';
import { refuse, spellsNull } from '../json-text';
import { asFlag, asText, endsInQuestionMark, isBlank, KEYS, plainKey, type Fields } from './fields';

/* Reads what says how a question is to be answered. Whatever says so is read or refused, and never dropped. */

export interface Kind {
  multiple?: boolean;
  customText?: boolean;
  yesOrNo?: boolean;
  /** The most options that may be picked, and the key that said so. */
  atMost?: { key: string; count: number };
}

/** Keys whose value is a word for the kind. Only under `MODE` is a word that Parley does not know sure to be one. */
const MODE = /^((select(ion)?|choice|answer|input|response)?mode|select(ion)?(type)?|choicetype)$/;
const TYPE = /(type|kind|style|widget|format|control|cardinality)$|^(pick|choose|类型|模式)$/;
const WORDS: [RegExp, Kind][] = [
  [
    /^(multi(ple)?(select(ion)?|answers?)?|multichoice|(select|pick|choose)?(many|multiple)|several)$/,
    { multiple: true },
  ],
  [/^(check(box(es)?|list)|allthatapply|多选)$/, { multiple: true }],
  [/^(single(select(ion)?|choice|answer)?|(select|pick|choose)?one|radio(buttons?)?|单选)$/, { multiple: false }],
  [/^(bool(ean)?|confirm(ation)?|yes(or|\/)?no)$/, { yesOrNo: true }],
  // A "multiple choice" question is the usual one, in which one is picked.
  [/^((multiple)?choices?|select|options|dropdown|buttons|list|(free)?text|freeform|open|input|form|default)$/, {}],
];
/** Parley would ask these as plain text, and keep and show the answer as such. */
const UNSUPPORTED = /^(is)?(password|secret|sensitive|masked|rank(ed|ing)?)$/;

const SEVERAL = /multi(?!line)|several|(select|pick|choose|allow)many|多选/;
const ONLY_ONE = /^(is)?(single(select(ion)?|choice|answer)?|exclusive|单选)$/;
const OWN_WORDS = /^(allows?|enable|include|show|has)(custom|other|free|text|writein)|^(other|freeform|writein)$/;
const ONLY_OPTIONS = /^(options|choices)only$|^(strict|restrictto)(options|choices)$/;
const COUNT = /^(min|max)(?:imum)?(?:select|choice|answer|option|item|pick)/;
const HOW = 'Give `options`, with `multiple` as true or false, or none for text, and say the rest in the prompt';

function readEntry(key: string, value: unknown): Kind {
  const text = (asText(value) ?? '').normalize('NFKC').replace(/\.$/, '');
  const [name, word, flag] = [plainKey(key), plainKey(text), asFlag(text)];
  const cannot = (): never => refuse([oneLine(key, 60)], `asks for what a question cannot do. ${HOW}`);
  const bound = COUNT.exec(name)?.[1];
  if (bound) {
    const count = /^\d+$/.test(word) ? Number(word) : cannot();
    if (bound === 'min') return count > 1 ? cannot() : {};
    return { multiple: count !== 1, ...(count > 1 && { atMost: { key, count } }) };
  }
  if (MODE.test(name) || TYPE.test(name)) {
    const kind = WORDS.find(([pattern]) => pattern.test(word))?.[1];
    return kind ?? (UNSUPPORTED.test(word) || (MODE.test(name) && flag === undefined) ? cannot() : {});
  }
  if (flag === undefined) {
    const isFlag = [...KEYS.multiple, ...KEYS.customText].includes(name);
    return isFlag ? refuse([oneLine(key, 60)], 'must be true or false') : {};
  }
  if (UNSUPPORTED.test(name)) return flag ? cannot() : {};
  if (SEVERAL.test(name) || ONLY_ONE.test(name)) return { multiple: flag === SEVERAL.test(name) };
  if (ONLY_OPTIONS.test(name)) return { customText: !flag };
  return KEYS.customText.includes(name) || OWN_WORDS.test(name) ? { customText: flag } : {};
}

/** Keys whose value is an object of more such keys. */
const SETTINGS = /^(settings|config|constraints|validation|ui|select(ion)?)$/;

/** `multiple` itself has the last word. */
export function kindOf(fields: Fields): Kind {
  const entries = Object.entries(fields)
    .flatMap(([key, value]) =>
      isRecord(value) && SETTINGS.test(plainKey(key)) ? Object.entries(value) : [[key, value] as const],
    )
    .filter(
      ([, value]) => !isBlank(value) && !spellsNull(value) && !endsInQuestionMark(value) && typeof value !== 'object',
    );
  const kind: Kind = {};
  for (const [key, value] of entries) Object.assign(kind, readEntry(key, value));
  return { ...kind, multiple: asFlag(fields.multiple) ?? kind.multiple };
}

/** Refuses a limit that a person could pass. */
export function checkAtMost({ atMost }: Kind, options: number): void {
  if (atMost && atMost.count < options) refuse([oneLine(atMost.key, 60)], `cannot be enforced. ${HOW}`);
}
