import type { Resource } from './resource';

/** Every reason Parley refuses a request, with its HTTP status. */
const STATUS_OF = {
  invalid_request: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_authorized: 403,
  not_found: 404,
  not_active: 409,
  already_responded: 409,
  already_claimed: 409,
  duplicate_action: 409,
  stale: 409,
  erased: 410,
  cursor_lost: 410,
  too_large: 413,
  key_reused: 422,
  rate_limited: 429,
  backlog_full: 429,
  needs_database: 501,
  unavailable: 503,
} as const;

/** The stable name of a refusal, for programs to branch on. */
export type ErrorCode = keyof typeof STATUS_OF;

/** One thing that is wrong with a request. */
export interface Issue {
  /** Where in the request, as `questions.0.prompt`. Empty for the request as a whole. */
  path: string;
  message: string;
}

/** A refusal as plain data, fit to be stored in a history. */
export interface Refusal {
  code: ErrorCode;
  message: string;
  errors?: Issue[];
}

/**
 * A refused request. Its message is safe to show to the caller; its `cause` is not.
 *
 * @example
 * try {
 *   await parley.actions.confirm(id, { by: 'cus_1' });
 * } catch (error) {
 *   if (!(error instanceof ParleyError) || error.code !== 'not_active') throw error;
 *   console.log(`Too late: it is ${error.resource?.status}.`);
 * }
 */
export class ParleyError extends Error {
  override readonly name = 'ParleyError';
  readonly code: ErrorCode;
  readonly status: number;
  readonly errors?: Issue[];
  /** The current state, when the request conflicts with it. */
  readonly resource?: Resource;

  constructor(refusal: Refusal, extra: { resource?: Resource; cause?: unknown } = {}) {
    super(refusal.message, extra.cause === undefined ? {} : { cause: extra.cause });
    this.code = refusal.code;
    this.status = STATUS_OF[refusal.code];
    this.errors = refusal.errors;
    this.resource = extra.resource;
  }
}

/** Enough to help the sender, and few enough that a refusal stays small. */
const MAX_ISSUES = 20;

export function invalid(issues: Issue[]): Refusal {
  const errors = issues.slice(0, MAX_ISSUES);
  const message = errors.map(({ path, message }) => `${path || 'The request'} ${message}`).join('; ');
  return { code: 'invalid_request', message: `${message}.`, errors };
}

export const KEY_REUSED: Refusal = {
  code: 'key_reused',
  message:
    'This Idempotency-Key was already used with another body. Check what that request made before you send anything new.',
};

export function notActive(message: string): Refusal {
  return { code: 'not_active', message };
}

export function badRequest(path: string, message: string): ParleyError {
  return new ParleyError(invalid([{ path, message }]));
}

export function forbidden(message: string): ParleyError {
  return new ParleyError({ code: 'forbidden', message });
}

export function notFound(noun: string): ParleyError {
  return new ParleyError({ code: 'not_found', message: `There is no such ${noun}. Check the id.` });
}

export function isRefusal(error: unknown, ...codes: ErrorCode[]): error is ParleyError {
  return error instanceof ParleyError && codes.includes(error.code);
}

export function needsJournal(what: string): ParleyError {
  const message = `${what} needs the journal. Set \`database\` in the configuration, and leave \`journal\` on.`;
  return new ParleyError({ code: 'needs_database', message });
}

export function keyWasErased(): ParleyError {
  const message = 'What this Idempotency-Key created has been erased. Use a new key for a new request.';
  return new ParleyError({ code: 'erased', message });
}

export function cursorLost(
  why = 'This cursor is not from the feed as it now is: the database may have been restored from an older copy.',
): ParleyError {
  const message = `${why} Start again with no \`after\`, and skip the ids that you have seen.`;
  return new ParleyError({ code: 'cursor_lost', message });
}
