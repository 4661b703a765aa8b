import { KIB } from './text';

/** A page ends before its `limit` rather than pass this many stored bytes. */
export const PAGE_BYTES = 4 * KIB * KIB;
/** What is read ahead for a stream or an export, and so is held for as long as its reader stalls. */
export const STREAM_PAGE_BYTES = 128 * KIB;

/** The first rows that fit in `maxBytes`. It always takes one, so that a reader gets past a row of any size. */
export function thatFit<Row extends { bytes: number }>(rows: Row[], maxBytes: number): Row[] {
  let total = 0;
  return rows.filter(({ bytes }, index) => (total += bytes) <= maxBytes || index === 0);
}
