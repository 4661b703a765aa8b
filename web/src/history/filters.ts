import type { Filters } from '../api/lists';
import type { Params } from '../shared/route';

/** The moment at which a day, written `2026-03-01`, begins in the reader's time zone, or `days` days later. */
function startOfDay(day: string | undefined, days = 0): string | undefined {
  const date = new Date(`${day}T00:00`);
  // Anything else goes to the API as it is, which takes a full time too, and explains what it cannot take.
  if (Number.isNaN(date.getTime())) return day;
  date.setDate(date.getDate() + days);
  return date.toISOString();
}

/** The filters in the address, as the API takes them. Both days of a range are part of it. */
export function filtersOf({ kind, q, status, code, customer, from, to, date }: Params): Filters {
  const all = {
    q: q?.trim(),
    status,
    since: startOfDay(from),
    until: startOfDay(to, 1),
    date,
    code: kind ? '' : code,
    customer_id: customer?.trim(),
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}
