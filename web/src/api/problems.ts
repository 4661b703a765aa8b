import { ParleyError, type Issue } from '../../../src/domain/shared/errors';
import type { Resource } from './types';

/** Why a call failed. */
export interface Problem {
  status: number;
  code: string;
  /** The API's own words, which are written for programmers. */
  detail: string;
  errors?: Issue[];
  /** The current state, when the request conflicts with it. */
  resource?: Resource;
}

export function problemOf(error: unknown): Problem {
  if (!(error instanceof ParleyError)) return { status: 503, code: 'unavailable', detail: String(error) };
  const { status, code, message, errors, resource } = error;
  return { status, code, detail: message, errors, resource };
}

/** Whether the request may have taken effect, although the call failed. */
export function mayHaveArrived({ status }: Problem): boolean {
  return status >= 500 && status !== 501;
}

/** Whether the same request may work later. */
export function isTemporary(problem: Problem): boolean {
  return mayHaveArrived(problem) || problem.status === 429;
}

const PLAIN_WORDS: Record<string, string> = {
  not_found: 'It does not exist, or it is not yours to see.',
  erased: 'It has been erased.',
  stale: 'This changed while you were looking at it, so nothing was done. Read it again before you decide.',
  too_large: 'This is too long to send. Shorten it.',
  rate_limited: 'Too much was sent at once. Wait a moment, and try again.',
  backlog_full: 'Parley has fallen behind, and cannot take this yet. Try again in a while.',
  needs_database: 'This needs a database, and Parley is running without one.',
  unauthenticated: 'Sign in again.',
};

const FIELD_NAMES: Record<string, string> = {
  by: 'name',
  operator: 'name',
  text: 'message',
  lead_member_id: 'lead',
  since: 'from',
  until: 'to',
};

/** `members.1.display_name` reads "Member 2 display name". */
function fieldName(path: string): string {
  const words = (FIELD_NAMES[path] ?? (path || 'this'))
    .replace(/^arguments\./, '')
    .replace(/s?\.(\d+)/g, (_match, index: string) => ` ${Number(index) + 1}`)
    .replace(/[._]/g, ' ');
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** After "is invalid:" comes a whole sentence from the action's own schema. */
function issueInWords({ path, message }: Issue): string {
  return `${fieldName(path)} ${message}.`.replace(' is invalid:', ':');
}

/** What to tell a person. A refusal by the host's own rules keeps its words. */
export function inPlainWords(problem: Problem): string {
  const { code, detail, errors = [] } = problem;
  if (mayHaveArrived(problem)) return 'Parley is not answering.';
  if (errors.length > 0) return errors.map(issueInWords).join(' ');
  return PLAIN_WORDS[code] ?? detail;
}
