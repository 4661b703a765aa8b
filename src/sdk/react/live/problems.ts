import { ParleyError, type Issue } from '../../../domain/shared/errors';
import type { Resource } from '../../../domain/shared/flow';
import { LABELS } from '../labels';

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

function problemOf(error: unknown): Problem {
  if (!(error instanceof ParleyError)) return { status: 503, code: 'unavailable', detail: String(error) };
  const { status, code, message, errors, resource } = error;
  return { status, code, detail: message, errors, resource };
}

export type Reply<T> = { ok: true; body: T } | { ok: false; problem: Problem };

/** Gives a call's result or its failure as a value, and never rejects. */
export async function settle<T>(call: Promise<T>): Promise<Reply<T>> {
  try {
    return { ok: true, body: await call };
  } catch (error) {
    return { ok: false, problem: problemOf(error) };
  }
}

/** Whether the request may have taken effect, although the call failed. */
export function mayHaveArrived({ status }: Problem): boolean {
  return status >= 500 && status !== 501;
}

/** Whether the same request may work later, if only with a new token. */
export function isTemporary(problem: Problem): boolean {
  return mayHaveArrived(problem) || problem.status === 429 || problem.status === 401;
}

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
export function inPlainWords(problem: Problem, labels = LABELS): string {
  const { code, detail, errors = [] } = problem;
  if (mayHaveArrived(problem)) return labels.notAnswering;
  if (errors.length > 0) return errors.map(issueInWords).join(' ');
  return labels.errors[code] ?? detail;
}
