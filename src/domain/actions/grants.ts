import { identifier, integer, object, optional, refine, text, type Infer } from '../shared/shape';

/** The `remember_s` of the button "Allow for this session". */
export const SESSION_GRANT_S = 8 * 3600;

/** A person's standing confirmation of one code, for one customer, in one session. */
export interface Grant {
  id: string;
  /** Whose vote it casts. */
  by: string;
  session_id: string;
  code: string;
  customer_id: string;
  /** The action whose confirmation made it. */
  action_id: string;
  created_at: string;
  expires_at: string;
}

export const grantQuery = object({
  session_id: optional(identifier),
  customer_id: optional(identifier),
  code: optional(identifier),
  by: optional(identifier),
  limit: optional(integer(1, 200)),
  cursor: optional(refine(text(), (cursor) => !/^\d{1,15}-grt_[\da-f]{32}$/.test(cursor) && 'must be a next_cursor')),
});

/** Which grants to list. */
export type GrantQuery = Infer<typeof grantQuery>;

/** A page of grants. It may be short, or empty, and still have a next. */
export interface GrantPage {
  items: Grant[];
  next_cursor: string | null;
}
