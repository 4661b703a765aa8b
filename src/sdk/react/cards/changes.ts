export interface Piece {
  text: string;
  changed: boolean;
}

/** An amount stays in one piece with its separators, so that a changed one is marked whole. */
const PIECES = /\p{Sc}?\p{N}+(?:[.,]\p{N}+)*|[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]|[\p{L}\p{M}]+|\s+|[^]/gu;

/** How many pieces two lists share at their start, and how many more at their end. */
function sameEnds(old: string[], now: string[]): { start: number; end: number } {
  const shorter = Math.min(old.length, now.length);
  let start = 0;
  let end = 0;
  while (start < shorter && old[start] === now[start]) start++;
  while (start + end < shorter && old.at(-1 - end) === now.at(-1 - end)) end++;
  return { start, end };
}

/** Cuts `after` into pieces that add up to it exactly, and marks the words that `before` did not have there. */
export function markChanges(before: string, after: string): Piece[] {
  const old: string[] = before.match(PIECES) ?? [];
  const now: string[] = after.match(PIECES) ?? [];
  const { start, end } = sameEnds(old, now);

  // Between the first and the last difference, a word is unchanged only if it still follows the same neighbour.
  const context = (pieces: string[], index: number, side: number): string =>
    JSON.stringify([side, pieces[index], pieces[index + side], pieces[index + 2 * side]]);
  const known = new Set(old.flatMap((_, index) => [context(old, index, -1), context(old, index, 1)]));
  return now.map((text, index) => {
    const between = index >= start && index < now.length - end;
    const atEdge = index === start || index === now.length - end - 1;
    const familiar = !atEdge && (known.has(context(now, index, -1)) || known.has(context(now, index, 1)));
    return { text, changed: between && !familiar && text.trim() !== '' };
  });
}

export interface Line {
  change: 'kept' | 'removed' | 'added';
  text: string;
}

/** Past this many pairs of lines, all between the first and the last difference counts as replaced. */
const MAX_PAIRS = 250_000;

/** Every line of both texts, in order. Those not `added` make up `before`, and those not `removed` make up `after`. */
export function compareLines(before: string, after: string): Line[] {
  const [old = [], now = []] = [before, after].map((text) => (text === '' ? [] : text.split('\n')));
  const { start, end } = sameEnds(old, now);
  const [left, right] = [old.slice(start, old.length - end), now.slice(start, now.length - end)];

  // The length of the longest common subsequence of what follows each pair of lines.
  const width = right.length + 1;
  const table = left.length * right.length <= MAX_PAIRS ? new Uint16Array((left.length + 1) * width) : undefined;
  const common = (i: number, j: number): number => table?.[i * width + j] ?? 0;
  for (let i = left.length - 1; table && i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      table[i * width + j] =
        left[i] === right[j] ? common(i + 1, j + 1) + 1 : Math.max(common(i + 1, j), common(i, j + 1));
    }
  }

  const kept = (text: string): Line => ({ change: 'kept', text });
  const lines = old.slice(0, start).map(kept);
  for (let i = 0, j = 0; i < left.length || j < right.length;) {
    if (left[i] === right[j]) {
      lines.push(kept(left[i++] ?? ''));
      j++;
    } else if (i < left.length && (j === right.length || common(i + 1, j) >= common(i, j + 1))) {
      lines.push({ change: 'removed', text: left[i++] ?? '' });
    } else lines.push({ change: 'added', text: right[j++] ?? '' });
  }
  return lines.concat(old.slice(old.length - end).map(kept));
}
