import type { Summary } from '../shared/flow';
import { flag, identifier, integer, object, oneOf, optional, refine, text, type Shape } from '../shared/shape';
import { dateOrTime } from './dates';

const ORDERS = ['created', '-created', 'ended', '-ended', 'expires', '-expires'] as const;
type Order = (typeof ORDERS)[number];

/** What narrows a list. Without the journal, only `session_id` and a single `status` work. */
export interface ListFilters<Status extends string = string> {
  session_id?: string;
  /** One status, or several with commas between them. */
  status?: Status | `${Status},${string}`;
  /** Words that must all be in its ids, its people or what was asked and answered, in any order and any case. */
  q?: string;
  /** Actions, questions and sub-agent runs. */
  customer_id?: string;
  /** Actions only. */
  code?: string;
  /** At or after this date or RFC 3339 time. */
  since?: string;
  /** Before this time, or on or before this date. */
  until?: string;
  /** Which time `since` and `until` go by. Default `created`. */
  date?: 'created' | 'ended';
  /** Only what this subject could decide now. A person says `me`. */
  awaiting?: string;
  /** `-` puts the newest first. Default `-created`, and with `q` the matches of whole words before the rest. */
  order?: Order;
}

/** A list's filters, and which page of it to give. */
export interface ListQuery<Status extends string = string> extends ListFilters<Status> {
  /** Gives whole resources. */
  expand?: boolean;
  /** Default 50, at most 200. A page of large resources may be shorter. */
  limit?: number;
  /** The `next_cursor` of the page before. */
  cursor?: string;
}

/** A resource as a list shows it. The fields that it adds to `Summary` are there only with the journal. */
export interface ListItem<Status extends string = string> extends Summary<Status> {
  ended_at?: string | null;
  expires_at?: string | null;
  /** Actions only. */
  code?: string;
  /** Present for an action that a pause holds. */
  paused?: boolean;
  /** If it has a customer. */
  customer_id?: string;
}

/** One page of a list. */
export interface ListPage<Status extends string = string> {
  items: ListItem<Status>[];
  /** Null on the last page. */
  next_cursor: string | null;
  /** How many match, on all pages. Only the journal gives it. */
  total?: number;
  /** Set if more than `total` match. A search stops counting at 1,000. */
  total_capped?: true;
  /** Set if a group could not be looked up, so that what the reader would see through it is missing. */
  incomplete?: true;
}

export const DEFAULT_LIST_LIMIT = 50;

/** The items of a parameter such as `pending,answered`. */
export function commaSeparated(value: string): string[] {
  return [...new Set(value.split(',').map((item) => item.trim()))];
}

function someOf<Status extends string>(statuses: readonly Status[]): Shape<Status> {
  const message = `must be one of ${statuses.join(', ')}, or several with commas`;
  const known = (value: string): boolean => commaSeparated(value).every((item) => statuses.includes(item as Status));
  const shape = refine(text({ max: 1000 }), (value) => !known(value) && message) as Shape<Status>;
  const one = `(${statuses.join('|')})`;
  return { ...shape, schema: () => ({ type: 'string', pattern: `^${one}(,${one})*$` }) };
}

/** In a query string a flag is text. */
export const queryFlag: Shape<boolean> = {
  ...flag,
  read: (value, path, issues) => flag.read(value === 'true' || (value === 'false' ? false : value), path, issues),
};

type FilterFields<Status extends string> = {
  [Name in keyof ListFilters]-?: Shape<NonNullable<ListFilters<Status>[Name]>> & { optional: true };
};

export function filterFields<Status extends string>(statuses: readonly Status[]): FilterFields<Status> {
  return {
    session_id: optional(identifier),
    status: optional(someOf(statuses)),
    q: optional(text({ max: 200, blank: true })),
    customer_id: optional(identifier),
    code: optional(identifier),
    since: optional(dateOrTime),
    until: optional(dateOrTime),
    date: optional(oneOf('created', 'ended')),
    awaiting: optional(identifier),
    order: optional(oneOf(...ORDERS)),
  };
}

export function listQuery<Status extends string>(statuses: readonly Status[]): Shape<ListQuery<Status>> {
  return object({
    ...filterFields(statuses),
    expand: optional(queryFlag),
    limit: optional(integer(1, 200)),
    cursor: optional(text({ max: 4000 })),
  });
}

/** The name of a parameter that only the journal can serve, if the query has one. */
export function journalOnlyParameter(query: ListQuery): string | undefined {
  const { session_id: _session, limit: _limit, cursor: _cursor, status, expand, ...rest } = query;
  if (status?.includes(',')) return 'status with several values';
  return expand ? 'expand' : Object.keys(rest)[0];
}
