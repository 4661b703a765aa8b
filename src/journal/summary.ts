import { sql } from 'kysely';
import { ACTION_STATUSES } from '../domain/actions/resource';
import { periodOf } from '../domain/journal/dates';
import { commaSeparated } from '../domain/journal/lists';
import type { AuditSummary, Decision, SummaryQuery } from '../domain/journal/summary';
import { DAY_S } from '../domain/shared/time';
import type { Db } from '../store';
import { SLOT_MS } from '../store/journal-tables';
import type { ViewOptions } from '../temporal/catalog';
import { flowNamed } from '../temporal/flows';
import { select } from './search';
import { rowsAt, type Selection } from './selection';
import type { Storage } from './storage';
import { inChunks, ROWS_AT_ONCE } from './tables';

const DAY_MS = DAY_S * 1000;
/** How many days a summary goes back from its newest action, by default and with `since`. */
const DAYS = { usually: 90, atMost: 366 };
/** The most rows that are read one by one. */
const MAX_ROWS = 5000;

interface Day {
  date: string;
  start: number;
  end: number;
}

interface Counted {
  days: Day[];
  counts: { day: number; status: string; decision: string; total: number }[];
  decisionsMs: number[];
  partial?: true;
}

/** The days of a time zone from `first` to `last`, or the last of them if they are too many. */
function daysOf(first: number, last: number, { time_zone: timeZone = 'UTC', since }: SummaryQuery): Day[] {
  // Swedes write dates as ISO 8601 does.
  const format = new Intl.DateTimeFormat('sv', { timeZone });
  const slot = (time: number): number => Math.floor(time / SLOT_MS) * SLOT_MS;
  const days: Day[] = [];
  for (let end = slot(last) + SLOT_MS; end > first && days.length < (since ? DAYS.atMost : DAYS.usually);) {
    const date = format.format(end - 1);
    // A day need not have 24 hours, so its start is searched for.
    let [before, start] = [end - 2 * DAY_MS, end - SLOT_MS];
    while (start - before > SLOT_MS) {
      const middle = slot((before + start) / 2);
      if (format.format(middle) === date) start = middle;
      else before = middle;
    }
    days.unshift({ date, start, end });
    end = start;
  }
  return days;
}

/** The period of a query that the tallies can answer: they know only an action's code, status and slot. */
function talliedPeriod(query: SummaryQuery): { start: number; end: number } | undefined {
  const { time_zone: _zone, code: _code, status: _status, since = '', until = '', date, ...others } = query;
  const [start, end] = [periodOf(since)?.start ?? 0, periodOf(until)?.end ?? SLOT_MS * 2 ** 30];
  const isPlain = date !== 'ended' && !Object.values(others).some(Boolean);
  return isPlain && start % SLOT_MS === 0 && end % SLOT_MS === 0 ? { start, end } : undefined;
}

async function fromTallies(db: Db, queue: string, query: SummaryQuery, period: Omit<Day, 'date'>): Promise<Counted> {
  const { code, status } = query;
  const statuses = status === undefined ? ACTION_STATUSES : commaSeparated(status);
  const wanted = sql<boolean>`queue = ${queue} and status in (${sql.join(statuses)})
    ${code === undefined ? sql`` : sql`and code = ${code}`}`;
  const tallies = db.selectFrom('parley_journal_tallies').where(wanted).where('total', '>', 0);
  const inPeriod = tallies.select('slot').where('slot', '>=', period.start).where('slot', '<', period.end).limit(1);
  const first = await inPeriod.orderBy('slot').executeTakeFirst();
  const last = await inPeriod.orderBy('slot', 'desc').executeTakeFirst();
  if (!first || !last) return { days: [], counts: [], decisionsMs: [] };

  const days = daysOf(first.slot, last.slot, query);
  const counts: Counted['counts'] = [];
  for (const [day, { start, end }] of days.entries()) {
    const sums = await tallies
      .select(['status', 'decision', sql<number>`cast(sum(total) as bigint)`.as('total')])
      .where('slot', '>=', Math.max(start, period.start))
      .where('slot', '<', end)
      .groupBy(['status', 'decision'])
      .execute();
    counts.push(...sums.map((sum) => ({ ...sum, day })));
  }
  const start = Math.max(days[0]?.start ?? 0, period.start);
  const decided = await db
    .selectFrom('parley_journal_resources')
    .select('decision_ms')
    .where(wanted)
    .where('decision_ms', 'is not', null)
    .where('created_at', '>=', start)
    .where('created_at', '<', period.end)
    .orderBy('created_at', 'desc')
    .limit(MAX_ROWS)
    .execute();
  const decisionsMs = decided.flatMap(({ decision_ms }) => decision_ms ?? []);
  return { days, counts, decisionsMs, ...(query.since !== undefined && start > first.slot && { partial: true }) };
}

async function fromRows(db: Db, selection: Pick<Selection, 'page'>, query: SummaryQuery): Promise<Counted> {
  const found = (await selection.page(db, undefined, MAX_ROWS + 1)).filter(({ undated }) => !undated);
  const keys = found.slice(0, MAX_ROWS);
  const [first, last] = [keys.at(-1), keys[0]];
  const days = first && last ? daysOf(first.time, last.time, query) : [];
  const start = days[0]?.start ?? 0;
  const counted: Counted = { days, counts: [], decisionsMs: [] };
  const inDays = keys.filter(({ time }) => time >= start);
  for (const chunk of inChunks(inDays, ROWS_AT_ONCE)) {
    const times = new Map(chunk.map(({ id, time }) => [id, time]));
    for (const { id, status, decision, decision_ms } of await rowsAt(db, chunk, [
      'status',
      'decision',
      'decision_ms',
    ])) {
      const time = times.get(id) ?? 0;
      counted.counts.push({ day: days.findLastIndex((day) => day.start <= time), status, decision, total: 1 });
      if (decision_ms !== null) counted.decisionsMs.push(decision_ms);
    }
  }
  const next = found[inDays.length];
  return next && (query.since !== undefined || next.time >= start) ? { ...counted, partial: true } : counted;
}

function medianOf(values: number[]): number | null {
  const sorted = values.toSorted((a, b) => a - b);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  return low === undefined || high === undefined ? null : (low + high) / 2;
}

/** Counts the actions that match. Its cost does not grow with their number. */
export async function summarise(storage: Storage, query: SummaryQuery, options: ViewOptions): Promise<AuditSummary> {
  const { time_zone: _zone, ...filters } = query;
  const order = filters.date === 'ended' ? '-ended' : '-created';
  const selection = await select(storage, flowNamed('action'), { ...filters, order }, options);
  const period = options.scope ? undefined : talliedPeriod(query);
  const { days, counts, decisionsMs, partial } = await storage.query((db) =>
    period ? fromTallies(db, storage.queue, query, period) : fromRows(db, selection, query),
  );

  const byDay = days.map(() => new Map<string, number>());
  const decisions = { approved: 0, declined: 0, expired: 0, automatic: 0 };
  for (const { day, status, decision, total } of counts) {
    byDay[day]?.set(status, (byDay[day].get(status) ?? 0) + total);
    if (decision !== '') decisions[decision as Decision] += total;
  }
  return {
    days: days.map(({ date }, day) => ({
      date,
      statuses: ACTION_STATUSES.flatMap((status) => {
        const count = byDay[day]?.get(status);
        return count ? { status, count } : [];
      }),
    })),
    decisions,
    median_decision_s: medianOf(decisionsMs.map((ms) => ms / 1000)),
    ...((partial ?? selection.incomplete) && { partial: true }),
  };
}
