import { hasOutcome, isUnconfirmed, type Action, type ActionStatus } from '../domain/actions/resource';
import type { Clarification, ClarificationStatus } from '../domain/clarifications/resource';
import { isRecord } from '../domain/shared/json';
import type { ToolResult } from './types';

/* Each field of a result is picked by name, so that `metadata` and whatever is added later stay away from the model. */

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

export function pendingResult(id: string, situation: string): ToolResult {
  const next = 'Call the `wait` tool with this id to go on waiting. Do not assume an answer or an outcome.';
  return { status: 'pending', id, instruction: `${situation} ${next}` };
}

export function clarificationResult({ id, status, response, cancel_reason }: Clarification): ToolResult {
  if (status === 'pending') return pendingResult(id, 'The user has not responded yet.');
  const details =
    status === 'answered' ? { answers: response?.answers } : { reason: response?.reason ?? cancel_reason };
  return { status, id, instruction: AFTER_ASKING[status], ...details };
}

export function actionResult(action: Action): ToolResult {
  const { id, status, prompt, message, data } = action;
  if (hasOutcome(action)) return { status, id, instruction: AFTER_PROPOSING[status] ?? '', message, data };
  const situation = isUnconfirmed(action)
    ? 'The customer has yet to confirm this proposal, and you cannot do that for them.'
    : 'It is not yet known whether this went through.';
  return { ...pendingResult(id, situation), prompt };
}

/** A model that lost a result and calls again would otherwise take the second outcome for the only one. */
export function withEarlier(result: ToolResult, earlier: ToolResult | undefined): ToolResult {
  if (!earlier) return result;
  const note =
    'This call repeats an earlier one, whose result is in `earlier` and still stands. About this call alone:';
  return { ...result, instruction: `${note} ${result.instruction}`, earlier };
}

/** Marks a result as that of a call from before a restart, and says what that call was. */
export function asRecovered(result: ToolResult, resource: Clarification | Action): ToolResult {
  const note = (field: string): string =>
    `Your call started nothing new. Before a restart you had already made the call shown in \`${field}\`, and this is ` +
    'its result. Only if you need something different as well, make your call again. About the earlier call:';
  if ('questions' in resource) {
    const questions = resource.questions.map(({ prompt, options }) => ({
      prompt,
      options: options.map(({ label }) => label),
    }));
    const asked = { questions, context: resource.context };
    return { ...result, instruction: `${note('asked')} ${result.instruction}`, recovered: true, asked };
  }
  const proposed = { code: resource.code, arguments: resource.arguments };
  return { ...result, instruction: `${note('proposed')} ${result.instruction}`, recovered: true, proposed };
}

export function refusalResult(
  { code, message, resource }: { code: string; message: string; resource?: unknown },
  sessionId: string,
): ToolResult {
  // A duplicate may belong to another session, whose ids this one must not learn.
  const isOurs = isRecord(resource) && resource.session_id === sessionId;
  const instruction = `${message} This is neither an answer nor consent.`;
  return { status: 'error', code, ...(isOurs && { id: resource.id as string }), instruction };
}
