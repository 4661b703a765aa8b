import { hasOutcome, isUnconfirmed, type Action, type ActionStatus } from '../../domain/actions/resource';
import type { Clarification, ClarificationStatus } from '../../domain/clarifications/resource';
import type { ParleyError } from '../../domain/shared/errors';
import { isRecord } from '../../domain/shared/json';

/** All that a model is told. Each field is picked by name, so `metadata` and whatever is added later stay out. */
export interface Report {
  status: string;
  id?: string;
  /** What the status means and what to do next, in words that cannot be taken for consent. */
  instruction: string;
  [detail: string]: unknown;
}

const NO_ANSWER = 'There is no answer. Do not assume one, and do not act on a guess.';
const NOT_DONE = 'This proposal was NOT carried out. Do not do it another way.';

const AFTER_ASKING: Record<Exclude<ClarificationStatus, 'pending'>, string> = {
  answered: 'The user responded. Go by their answers.',
  declined: `The user declined to answer. ${NO_ANSWER}`,
  cancelled: `The question was cancelled. ${NO_ANSWER}`,
  expired: `The question expired before the user responded. ${NO_ANSWER}`,
};

const AFTER_PROPOSING: Partial<Record<ActionStatus, string>> = {
  succeeded: 'The customer confirmed this, and it has been carried out. Do not propose it again.',
  refused: `The business refused it. ${NOT_DONE}`,
  failed: `It failed. ${NOT_DONE}`,
  retryable_failed: `It failed, and only the business can try it again. ${NOT_DONE}`,
  declined: `The customer declined. ${NOT_DONE}`,
  cancelled: `It was cancelled. ${NOT_DONE}`,
  expired: `It expired without being confirmed in time. ${NOT_DONE}`,
  unknown_outcome:
    'The outcome is unknown: it may or may not have happened, and an operator has to find out. ' +
    'Do not claim either, and do not propose it again.',
};

export function pendingReport(id: string, situation: string): Report {
  const next = 'Call the `wait` tool with this id to go on waiting. Do not assume an answer or an outcome.';
  return { status: 'pending', id, instruction: `${situation} ${next}` };
}

export function clarificationReport({ id, status, response, cancel_reason }: Clarification): Report {
  if (status === 'pending') return pendingReport(id, 'The user has not responded yet.');
  const details =
    status === 'answered' ? { answers: response?.answers } : { reason: response?.reason ?? cancel_reason };
  return { status, id, instruction: AFTER_ASKING[status], ...details };
}

export function actionReport(action: Action): Report {
  const { id, status, prompt, message, data } = action;
  if (hasOutcome(action)) return { status, id, instruction: AFTER_PROPOSING[status] ?? '', message, data };
  const situation = isUnconfirmed(action)
    ? 'The customer has yet to confirm this proposal, and you cannot do that for them.'
    : 'It is not yet known whether this went through.';
  return { ...pendingReport(id, situation), prompt };
}

/** A model that lost a result and calls again would otherwise take the second outcome for the only one. */
export function withEarlier(report: Report, earlier: Report | undefined): Report {
  if (!earlier) return report;
  const note =
    'This call repeats an earlier one, whose result is in `earlier` and still stands. About this call alone:';
  return { ...report, instruction: `${note} ${report.instruction}`, earlier };
}

export function refusalReport({ code, message, resource }: ParleyError, sessionId: string): Report {
  // A twin may belong to another session, whose ids this one must not learn.
  const ours = isRecord(resource) && resource.session_id === sessionId;
  const instruction = `${message} This is neither an answer nor consent.`;
  return { status: 'error', code, ...(ours && { id: resource.id }), instruction };
}

export const BROKEN: Report = {
  status: 'error',
  code: 'internal',
  instruction: 'Something went wrong on the server. Make the same call again. This is neither an answer nor consent.',
};
