import { readReply } from '../replies';
import { describeSchema, isDate, valueFault, type Value, type ValueSchema } from './values';

/* Reads a value as people write it. Nothing is guessed: what could mean two things is not read at all. */

type Doubt =
  /** `readings` are the values that it could be, each written so that it would be read. */
  | { why: 'ambiguous'; readings: string[] }
  | { why: 'no_year' | 'no_zone' | 'no_such_day' | 'other_currency' | 'does_not_fit' | 'unreadable' };

/** Why text gave no value. `reason` says so in English, for its writer. */
export type Misreading = Doubt & { ok: false; reason: string };

type Read<T> = { value: T } | Doubt;

const UNREADABLE: Doubt = { why: 'unreadable' };
/** No date or number is longer. */
const MAX_LENGTH = 80;

/** Unicode's own folding is not used, since it would make 102 of "10²". */
function plain(text: string): string {
  return text
    .replace(/[！-～]/g, (wide) => String.fromCharCode(wide.charCodeAt(0) - 0xfee0))
    .replace(/[٠-٩۰-۹]/g, (digit) => String(digit.charCodeAt(0) % 16))
    .replace(/[−‐‑–]/g, '-')
    .replace(/\p{Cf}/gu, '')
    .replace(/\s+/g, ' ')
    .normalize()
    .toLowerCase()
    .replace(/^[ "“„«「]+|[ "”“»」!。]+$/g, '')
    .replace(/(?<!\.)\.$/, '')
    .replace(/^(it['’]?s|it is|on) |,? (please|thanks|thank you)$/g, '');
}

const SMALL_NUMBERS = 'zero one two three four five six seven eight nine ten eleven twelve'.split(' ');
/** Each way to name a currency, and the codes that it may stand for. */
const CURRENCIES: [RegExp, string][] = [
  [/\$|\bdollars?\b/, 'usd cad aud nzd sgd hkd mxn'],
  [/€|\beuros?\b/, 'eur'],
  [/£/, 'gbp'],
  [/[¥￥]/, 'cny jpy'],
  [/[元块]|\b(rmb|yuan)\b/, 'cny'],
  [/円|\byen\b/, 'jpy'],
  [/₹|\brupees?\b/, 'inr'],
  ...'usd eur gbp cny jpy inr chf cad aud nzd sgd hkd mxn'
    .split(' ')
    .map((code): [RegExp, string] => [new RegExp(`\\b${code}\\b`), code]),
];
/** What else a prompt may ask for an amount in, of which no answer with a sign is taken. */
const OTHER_MONEY =
  /(?![$€£¥￥₹])\p{Sc}|\br\$|\b(cents?|pence|pennies|francs?|pesos?|kron(a|e|er|or)|reais|rand|r[ou]+bles?|zlotys?|thousands|millions)\b/u;

/** Whether `prompt` asks for an amount in anything but one of `codes`, or leaves open which of two it means. */
function asksForOther(prompt: string, codes: string): boolean {
  const asked = prompt
    .toLowerCase()
    .replace(/\bpounds?\b|\bsterling\b/g, '£')
    .replace(/\bper cent\b/g, '%');
  const named = CURRENCIES.flatMap(([name, theirs]) => (name.test(asked) ? [theirs] : []));
  const known = Intl.supportedValuesOf('currency');
  // In small letters, a code such as ALL or TRY is a word.
  for (const [word] of prompt.matchAll(/\b[A-Z]{3}\b/g)) if (known.includes(word)) named.push(word.toLowerCase());
  return OTHER_MONEY.test(asked) || !codes.split(' ').some((code) => named.every((theirs) => theirs.includes(code)));
}

/** The digits that `text` stands for if `point` is its decimal sign. */
function digitsOf(text: string, point: '.' | ','): string | undefined {
  const [whole = '', fraction, ...more] = text.split(point);
  const grouped = /^[1-9]\d{0,2}([ .,'’])(\d{3}\1)*\d{3}$|^[1-9]\d?(,\d\d)+,\d{3}$/;
  const isWhole = /^\d+$/.test(whole) || grouped.test(whole) || (whole === '' && fraction !== undefined);
  if (!isWhole || more.length > 0 || !/^\d+$/.test(fraction ?? '0')) return undefined;
  const decimals = fraction?.replace(/0+$/, '');
  return `${whole.replace(/\D/g, '').replace(/^0+/, '') || '0'}${decimals ? `.${decimals}` : ''}`;
}

/** A unit counts only if it is the one that was asked for: "2 weeks" is no answer to "How many days?". */
function readNumber(written: string, prompt: string): Read<number> {
  const asked = prompt.toLowerCase();
  const unit = /how many (\p{L}+?)s?\b/u.exec(asked)?.[1];
  const bare = unit ? written.replace(new RegExp(` ${unit}s?$`), '') : written;
  if (SMALL_NUMBERS.includes(bare)) return { value: SMALL_NUMBERS.indexOf(bare) };

  const [, before = '', number = '', after = ''] = /^([^\d.,]*)([\d.,](?:[\d.,'’ ]*\d)?)(\D*)$/.exec(bare) ?? [];
  const [currency, codes] = CURRENCIES.find(([name]) => name.test(`${before} ${after}`)) ?? [];
  const [sign = '', suffix] = [before, after].map((part) => (currency ? part.replace(currency, '') : part).trim());
  if (!/^[-+]?$/.test(sign) || (suffix !== '' && suffix !== '%')) return UNREADABLE;

  const minus = sign === '-' ? '-' : '';
  const readings = [...new Set([digitsOf(number, '.'), digitsOf(number, ',')])].flatMap((each) => each ?? []);
  const [digits, other] = readings;
  if (digits === undefined) return UNREADABLE;
  // With a fourth decimal, 1.234 is no longer a thousand and more.
  if (other) return { why: 'ambiguous', readings: readings.map((each) => minus + each.replace(/\.\d{3}$/, '$&0')) };
  const value = Number(minus + digits);
  if (suffix === '%' && !/%|per ?cent/.test(asked))
    return { why: 'ambiguous', readings: [value, Number(`${minus}${digits}e-2`)].map(String) };
  if (codes && asksForOther(prompt, codes)) return { why: 'other_currency' };
  if (codes && unit && !/^(dollar|euro|pound|yuan|yen|rupee)$/.test(unit) && !codes.includes(unit)) return UNREADABLE;
  const isExact = digits.replace('.', '').replace(/^0+/, '').length <= 15 || String(Math.abs(value)) === digits;
  return isExact ? { value: value === 0 ? 0 : value } : { why: 'does_not_fit' };
}

let monthNames: string[][] | undefined;

/** From 1, for a month's name or the start of one, in the languages that write dates as English does. */
function monthOf(word: string): number | undefined {
  if (!monthNames) {
    const formats = ['en', 'de', 'es', 'fr', 'it', 'nl', 'pt'].map(
      (language) => new Intl.DateTimeFormat(language, { month: 'long', timeZone: 'UTC' }),
    );
    monthNames = Array.from({ length: 12 }, (_, month) =>
      formats.map((format) => format.format(Date.UTC(2001, month)).toLowerCase()),
    );
  }
  const months = monthNames.flatMap((names, index) => (names.some((name) => name.startsWith(word)) ? index + 1 : []));
  return word.length >= 3 && months.length === 1 ? months[0] : undefined;
}

const WEEKDAYS = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];
const two = (number: number | string): string => String(number).padStart(2, '0');

function spelt(date: string, hasYear: boolean): string {
  const parts = { day: 'numeric', month: 'long', year: hasYear ? 'numeric' : undefined, timeZone: 'UTC' } as const;
  return new Date(date).toLocaleDateString('en-GB', parts);
}

function readDate(text: string): Read<string> {
  if (/^(today|tomorrow|yesterday|(next|last|this) \p{L}+|[今明昨后前]天)$/u.test(text)) return { why: 'no_year' };
  const words = text
    .replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3')
    .replace(/(?<=\d)(st|nd|rd|th|er|º)(?!\p{L})|\b(the|of|de)\b/gu, ' ')
    .replace(/[年月日号년월일]|(?<=\d)(?=\p{L})|(?<=\p{L})(?=\d)/gu, ' ')
    .split(/[ ,./-]+/)
    .filter(Boolean);
  const weekday = WEEKDAYS.findIndex((day) => words.some((word) => word.length >= 3 && day.startsWith(word)));
  const parts = words.filter((word) => word.length < 3 || !WEEKDAYS[weekday]?.startsWith(word));
  const named = parts.filter((part) => !/^\d+$/.test(part)).map(monthOf);
  const years = parts.filter((part) => /^[1-9]\d{3}$/.test(part));
  const small = parts.filter((part) => /^\d\d?$/.test(part)).map(Number);
  if (named.includes(undefined) || named.length > 1 || years.length > 1) return UNREADABLE;
  if (named.length + years.length + small.length !== parts.length) return UNREADABLE;
  const [year] = years;
  if (year === undefined && (parts.length === 3 || (parts.length === 0 && weekday >= 0))) return { why: 'no_year' };

  const [first, second, extra] = [...named, ...small];
  if (first === undefined || second === undefined || extra !== undefined) return UNREADABLE;
  if (named.length === 0 && parts[1] === year) return UNREADABLE;
  if (/[日号일].*[月월]/.test(text)) return UNREADABLE;
  const isMonthFirst = named.length > 0 || parts[0] === year || /\d ?[月월]/.test(text);
  // 2000 has a 29 February.
  const on = (month: number, day: number): string => `${year ?? 2000}-${two(month)}-${two(day)}`;
  const dates = [...new Set(isMonthFirst ? [on(first, second)] : [on(second, first), on(first, second)])]
    .filter(isDate)
    .filter((date) => weekday < 0 || !year || new Date(date).getUTCDay() === weekday);
  const [value, other] = dates;
  if (value === undefined) return { why: 'no_such_day' };
  if (other) return { why: 'ambiguous', readings: dates.map((date) => spelt(date, year !== undefined)) };
  return year ? { value } : { why: 'no_year' };
}

const TIME =
  /^(.+?)(?:,? at |,? |(?<=\d)t|(?<=日))(\d\d?)(?=:| ?[ap]\.?m)(?::([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)? ?(?:([ap])\.?m\.?)? ?(.*)$/;
const ZONE = /^\(?(?:z|utc|gmt|(?:utc|gmt)? ?([-+])(\d\d?)(?::?([0-5]\d))?)\)?$/;

function readDateTime(text: string): Read<string> {
  const [, day = text, hour, minute = '00', second = '00', half, zone = ''] = TIME.exec(text) ?? [];
  const date = readDate(day);
  if ('why' in date) return date;
  if (hour === undefined) return { why: 'no_zone' };
  if (half && !(Number(hour) >= 1 && Number(hour) <= 12)) return UNREADABLE;
  if (!half && /^[1-9]$/.test(hour))
    return { why: 'ambiguous', readings: [two(hour), Number(hour) + 12].map((each) => `${each}:${minute}`) };
  // A name such as CST is that of several zones.
  if (!ZONE.test(zone)) return { why: 'no_zone' };
  const [, sign, hours = '', minutes = '00'] = ZONE.exec(zone) ?? [];
  // "10:00-11:00" is a span of time, unless it is written as a machine would write an offset.
  const mayBeSpan = /^\(?-/.test(zone) && !/\dt\d|:\d\d:\d\d(\.\d+)? ?-| \(?-(0\d:?|\d\d)\d\d\)?$/.test(text);
  if (mayBeSpan || Number(hours) > 14) return { why: 'no_zone' };
  const hours24 = half ? (Number(hour) % 12) + (half === 'p' ? 12 : 0) : hour;
  return {
    value: `${date.value}T${two(hours24)}:${minute}:${second}${sign ? `${sign}${two(hours)}:${minutes}` : 'Z'}`,
  };
}

function readFlag(text: string): Read<boolean> {
  const word = plain(text);
  if (word === 'true' || word === 'false') return { value: word === 'true' };
  const decision = readReply(text);
  // "Cancel" and "never mind" refuse the question, and do not answer it.
  const isAnswer = decision !== 'unclear' && !/cancel|stop|never ?mind|forget|取消|算了/.test(word);
  return isAnswer ? { value: decision === 'confirm' } : UNREADABLE;
}

function read(schema: ValueSchema, text: string, prompt: string): Read<Value> {
  if (schema.type === 'string' && schema.format !== 'date' && schema.format !== 'date-time') {
    const bare = schema.format ? text.replace(/^<(.*)>$/, '$1') : text;
    const value = schema.format === 'email' ? bare.replace(/^mailto:|\.$/gi, '') : bare;
    return schema.format && valueFault({ type: 'string', format: schema.format }, value) ? UNREADABLE : { value };
  }
  if (text.length > MAX_LENGTH) return UNREADABLE;
  if (schema.type === 'boolean') return readFlag(text);
  if (schema.type !== 'string') return readNumber(plain(text), prompt);
  return schema.format === 'date' ? readDate(plain(text)) : readDateTime(plain(text));
}

function reasonFor(doubt: Doubt, schema: ValueSchema): string {
  const wanted = `Please answer with ${describeSchema(schema)}.`;
  switch (doubt.why) {
    case 'ambiguous':
      return `That could mean ${doubt.readings.join(' or ')}. Please answer again with the one that you mean, in full.`;
    case 'no_year':
      return 'That could be more than one day. Please give the whole date with its year, such as 1 March 2027.';
    case 'no_zone':
      return 'That could be more than one moment. Please give the time and its zone, such as 1 March 2027 14:30 UTC+1.';
    case 'no_such_day':
      return `There is no such day. ${wanted}`;
    case 'other_currency':
      return 'That may be in another currency than the question. Please give just the number, in the one that it asks for.';
    case 'does_not_fit':
      return `That does not fit the question. ${wanted}`;
    case 'unreadable':
      return `That could not be read. ${wanted}`;
  }
}

/** The value that a person's text gives. `prompt` is the question's, which may name a unit or a currency. */
export function readValue(schema: ValueSchema, text: string, prompt = ''): { ok: true; value: Value } | Misreading {
  const found = read(schema, text.trim(), prompt);
  if ('value' in found && !valueFault(schema, found.value)) return { ok: true, value: found.value };
  const doubt: Doubt = 'why' in found ? found : { why: 'does_not_fit' };
  return { ok: false, ...doubt, reason: reasonFor(doubt, schema) };
}
