import type { Row } from '../api/use-lists';

/* The cards of a screen. One stays after it has left its list, to show how it ended. */

/** On a busy desk, what others have dealt with must not pile up. */
const MAX_FINISHED = 20;

export interface Entry {
  row: Row;
  /** Whether the latest list had it. */
  listed: boolean;
  /** A `cleared` one is remembered while a lagging list still has it. */
  stage: 'open' | 'finished' | 'cleared';
}

/** New rows go at the end, oldest first, so that no button moves under a finger. */
export function merge(entries: Entry[], rows: Row[]): Entry[] {
  const fresh = new Map(rows.map((row) => [row.id, row]));
  const known = new Set(entries.map(({ row }) => row.id));
  const kept = entries.map(({ row, stage }) => ({ row: fresh.get(row.id) ?? row, listed: fresh.has(row.id), stage }));
  const surplus = kept.filter(({ listed, stage }) => !listed && stage === 'finished').slice(0, -MAX_FINISHED);
  const added = rows
    .filter(({ id }) => !known.has(id))
    .sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at))
    .map((row): Entry => ({ row, listed: true, stage: 'open' }));
  return [...kept.filter((entry) => !surplus.includes(entry) && (entry.listed || entry.stage !== 'cleared')), ...added];
}

export function mark(entries: Entry[], id: string, finished: boolean): Entry[] {
  const stage = finished ? 'finished' : 'open';
  return entries.map((entry) => (entry.row.id === id && entry.stage !== 'cleared' ? { ...entry, stage } : entry));
}

export function clear(entries: Entry[]): Entry[] {
  return entries.map((entry) => (entry.stage === 'finished' ? { ...entry, stage: 'cleared' } : entry));
}
