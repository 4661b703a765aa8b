import { fold } from '../domain/shared/text';

function wordsOf(value: unknown): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(wordsOf);
  if (typeof value !== 'string' && typeof value !== 'number') return [];
  // Chinese and Japanese have no spaces, so each of their characters counts as a word.
  return fold(String(value)).match(/\p{Ideographic}|[^\s\p{P}\p{Ideographic}]+/gu) ?? [];
}

/** The share of their words that two values have in common, from 0 to 1. */
function likeness(first: unknown, second: unknown): number {
  const [ours, theirs] = [new Set(wordsOf(first)), new Set(wordsOf(second))];
  const shared = [...ours].filter((word) => theirs.has(word)).length;
  return shared === 0 ? 0 : shared / (ours.size + theirs.size - shared);
}

/** The earlier call that a reworded one most likely stands for: the closest in words, or else the oldest. */
export function closestCall<Call>(
  wording: unknown,
  calls: Call[],
  wordingOf: (call: Call) => unknown,
): Call | undefined {
  const scores = calls.map((call) => likeness(wording, wordingOf(call)));
  return calls[scores.indexOf(Math.max(...scores))];
}
