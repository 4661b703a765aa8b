import type { Row } from '../api/types';

/*
 * The cards of a screen. A card keeps its place whatever the lists say next, and stays after it has ended to show how.
 * Only a person's own request, `tidy`, takes cards away or puts them in order.
 */

/** How many cards a screen may hold beyond its page size. Further ones are held back until `tidy` makes room. */
const MAX_EXTRA = 25;

export interface Entry {
  row: Row;
  /** Whether the latest list had this row. */
  listed: boolean;
  /** Whether its card has nothing more to do. */
  finished: boolean;
}

/** Updates the cards from a list, and adds those of its first `size` rows that are new, at the end. */
export function merge(entries: Entry[], rows: Row[], size: number): Entry[] {
  const latest = new Map(rows.map((row) => [row.id, row]));
  const known = new Set(entries.map(({ row }) => row.id));
  const kept = entries.map(({ row, finished }) => ({
    row: latest.get(row.id) ?? row,
    listed: latest.has(row.id),
    finished,
  }));
  const added = rows
    .slice(0, size)
    .filter(({ id }) => !known.has(id))
    .slice(0, Math.max(0, size + MAX_EXTRA - kept.length));
  return [...kept, ...added.map((row) => ({ row, listed: true, finished: false }))];
}

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}_-]+/gu) ?? [];

/** Puts `cus_77` before `cus_770`, and otherwise keeps the order. The API does so only for a list with no `order`. */
export function wholeWordsFirst(rows: Row[], search = ''): Row[] {
  const wanted = wordsIn(search);
  if (wanted.length === 0) return rows;
  const hasAll = (row: Row): boolean => {
    const words = new Set(wordsIn(JSON.stringify(row).replace(/\\./g, ' ')));
    return wanted.every((word) => words.has(word));
  };
  const whole = new Set(rows.filter(hasAll));
  return [...whole, ...rows.filter((row) => !whole.has(row))];
}

/** How many of the first `size` rows have no card, because the screen is full. */
export function countHeldBack(entries: Entry[], rows: Row[], size: number): number {
  if (entries.length < size + MAX_EXTRA) return 0;
  const shown = new Set(entries.map(({ row }) => row.id));
  return rows.slice(0, size).filter(({ id }) => !shown.has(id)).length;
}

export function markFinished(entries: Entry[], id: string, finished: boolean): Entry[] {
  return entries.map((entry) => (entry.row.id === id ? { ...entry, finished } : entry));
}

/** Whether the cards that still wait differ, in order or in number, from the first `size` of `rows` that do. */
export function isOutOfOrder(entries: Entry[], rows: Row[], size: number): boolean {
  const finished = new Set(entries.filter((entry) => entry.finished).map(({ row }) => row.id));
  const open = entries.filter((entry) => entry.listed && !entry.finished);
  const wanted = rows.slice(0, size).filter(({ id }) => !finished.has(id));
  return wanted.some(({ id }, index) => open[index]?.row.id !== id);
}
