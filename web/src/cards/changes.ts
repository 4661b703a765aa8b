export interface Piece {
  text: string;
  changed: boolean;
}

/** An amount stays in one piece with its separators, so that a changed one is marked whole. */
const PIECES = /\p{Sc}?\p{N}+(?:[.,]\p{N}+)*|[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]|[\p{L}\p{M}]+|\s+|[^]/gu;

/** Cuts `after` into pieces that add up to it exactly, and marks the words that `before` did not have there. */
export function markChanges(before: string, after: string): Piece[] {
  const old: string[] = before.match(PIECES) ?? [];
  const now: string[] = after.match(PIECES) ?? [];
  const shorter = Math.min(old.length, now.length);
  let start = 0;
  let end = 0;
  while (start < shorter && old[start] === now[start]) start++;
  while (start + end < shorter && old.at(-1 - end) === now.at(-1 - end)) end++;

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
