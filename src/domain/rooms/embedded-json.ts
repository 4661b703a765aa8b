/*
 * Finds a JSON object in a model's prose. Trying `JSON.parse` from each brace would take quadratic time. Here, one scan
 * also covers every object nested in the one where it began, so only a brace inside a string needs a second scan. The
 * two scans disagree about what is inside a string, so no third one can cover the same text.
 */

interface Span {
  start: number;
  end: number;
}

interface Container {
  start: number;
  closer: '}' | ']';
  hasKey: boolean;
}

/** The index after the string that opens at `start`, or -1 if it is no JSON string. */
function endOfString(text: string, start: number): number {
  const escape = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;
  for (let at = start + 1; at < text.length; at++) {
    const character = text.charAt(at);
    if (character === '"') return at + 1;
    if (character < ' ') return -1;
    if (character !== '\\') continue;
    escape.lastIndex = at;
    if (!escape.test(text)) return -1;
    at = escape.lastIndex - 1;
  }
  return -1;
}

function endOfScalar(text: string, start: number): number {
  if (text[start] === '"') return endOfString(text, start);
  const scalar = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
  scalar.lastIndex = start;
  return scalar.test(text) ? scalar.lastIndex : -1;
}

/** Reads JSON from the brace at `from` for as long as it is valid. Gives the earliest whole object that has `key`. */
function scan(text: string, from: number, key: string, opened: Set<number>): Span | undefined {
  const stack: Container[] = [];
  let expected: 'value' | 'key' | ':' | ',' = 'value';
  let mayClose = false;
  let earliest: Span | undefined;
  let at = from;
  do {
    const character = text.charAt(at);
    const inner = stack.at(-1);
    let next = at + 1;
    if (' \t\r\n'.includes(character)) {
      at = next;
      continue;
    }
    if (character === inner?.closer && mayClose) {
      stack.pop();
      if (inner.hasKey && inner.start < (earliest?.start ?? Infinity)) earliest = { start: inner.start, end: next };
      expected = ',';
    } else if (expected === ':' || expected === ',') {
      if (character !== expected) break;
      expected = character === ',' && inner?.closer === '}' ? 'key' : 'value';
    } else if (expected === 'key') {
      next = character === '"' ? endOfString(text, at) : -1;
      if (inner && next > 0) inner.hasKey ||= JSON.parse(text.slice(at, next)) === key;
      expected = ':';
    } else if (character === '{' || character === '[') {
      opened.add(at);
      stack.push({ start: at, closer: character === '{' ? '}' : ']', hasKey: false });
      expected = character === '{' ? 'key' : 'value';
    } else {
      next = endOfScalar(text, at);
      expected = ',';
    }
    mayClose = expected === ',' || character === '{' || character === '[';
    at = next;
  } while (stack.length > 0 && at > 0 && at < text.length);
  return earliest;
}

/** The value of `key` in the first JSON object of `text` that has it. */
export function firstValueOf(text: string, key: string): unknown {
  const opened = new Set<number>();
  let first: Span | undefined;
  for (let at = text.indexOf('{'); at >= 0 && at < (first?.start ?? Infinity); at = text.indexOf('{', at + 1)) {
    const found = opened.has(at) ? undefined : scan(text, at, key, opened);
    if (found && found.start < (first?.start ?? Infinity)) first = found;
  }
  return first && (JSON.parse(text.slice(first.start, first.end)) as Record<string, unknown>)[key];
}
