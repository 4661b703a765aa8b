import { fencedLines } from '../shared/fences';

/** The stretches of `text` that lie outside fenced code blocks. */
export function outsideFences(text: string, flat: boolean): string[] {
  const stretches = [''];
  for (const line of fencedLines(text, flat)) {
    if (line.role === 'opens') stretches.push('');
    if (line.role === 'prose') stretches[stretches.length - 1] += line.text;
  }
  return stretches;
}

/**
 * Blanks out code spans. A span ends at the next run of as many backticks, and backticks that are never closed are
 * text.
 */
function withoutSpans(text: string): string {
  const parts = text.split(/(`+)/);
  const partner = new Map<number, number | undefined>();
  const nextRun = new Map<string | undefined, number>();
  for (let run = parts.length - 2; run > 0; run -= 2) {
    partner.set(run, nextRun.get(parts[run]));
    nextRun.set(parts[run], run);
  }
  const kept: (string | undefined)[] = [];
  for (let index = 0; index < parts.length; index++) {
    const end = partner.get(index);
    kept.push(end === undefined ? parts[index] : ' ');
    index = end ?? index;
  }
  return kept.join('');
}

/** Joins the stretches, with their code spans and the tails of their URLs blanked out. */
export function proseIn(stretches: string[]): string {
  // A URL is recognised by `://`, `www.` or a domain with a path. In Chinese and Japanese, punctuation ends it.
  const url = /(:\/\/|\bwww\.|\.[a-z]{2,24}\/)[^\s<>"、。，！？；：（）「」]*/gi;
  return stretches.map(withoutSpans).join('\n').replace(url, '$1 ');
}

/** `text` with its code and the tails of its URLs blanked out, in linear time. No code span outlasts its paragraph. */
export function proseOf(text: string, flat = false): string {
  // After a comma, or a word of a script without spaces, an `@` is no part of a URL.
  const spaced = text.replace(/(?<=[,\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}])(?=[@＠])/gu, ' ');
  return proseIn(outsideFences(spaced, flat).flatMap((stretch) => stretch.split(/\n\r?\n/)));
}
