import { hasOutcome, isApprovedByPolicy, type Action, type ActionStatus } from '../actions/resource';
import type { Clarification, ClarificationStatus } from '../clarifications/resource';
import { isRecord } from '../shared/json';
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
  refused: `The business refused it. ${NOT_DONE}`,
  submitted:
    'It is under way, and has not finished: it may still fail. Tell the customer so. Do not say that it is done, and do ' +
    'not propose it again.',
  errored: 'It ran and gave an error. Some of it may have been done, so check before you try it again.',
  failed: `It failed. ${NOT_DONE}`,
  retryable_failed: `It failed, and only the business can try it again. ${NOT_DONE}`,
  cancelled: `It was cancelled. ${NOT_DONE}`,
  expired: `It expired without being confirmed in time. ${NOT_DONE}`,
  unknown_outcome:
    'The outcome is unknown: it may or may not have happened, and an operator has to find out. ' +
    'Do not claim either, and do not propose it again.',
};

export const WAIT_ADVICE = 'Call the `wait` tool with this id to go on waiting.';

export function pendingResult(id: string, situation: string): ToolResult {
  return { status: 'pending', id, instruction: `${situation} ${WAIT_ADVICE} Do not assume an answer or an outcome.` };
}

/** For an outcome that a runner knows, while Parley cannot be asked for the rest. */
export function bareResult(id: string, status: ActionStatus): ToolResult {
  return { status, id, instruction: AFTER_PROPOSING[status] ?? 'It has been carried out. Do not propose it again.' };
}

export function clarificationResult({ id, status, response, cancel_reason }: Clarification): ToolResult {
  if (status === 'pending') return pendingResult(id, 'The user has not responded yet.');
  const details =
    status === 'answered' ? { answers: response?.answers } : { reason: response?.reason ?? cancel_reason };
  return { status, id, instruction: AFTER_ASKING[status], ...details };
}

/** True unless somebody other than the customer has, or had, a say. */
function isCustomersAlone({ approval }: Action): boolean {
  return approval?.stages.every(({ by, escalated }) => !escalated && by.every((name) => name === 'customer')) ?? true;
}

function describeSuccess(action: Action): string {
  if (isApprovedByPolicy(action)) return "The business's policy approved this, and no person was asked";
  if (action.timeline.some(({ via }) => via === 'grant'))
    return 'This got every approval that it needed, with the help of a standing one from earlier in this session';
  return isCustomersAlone(action) ? 'The customer confirmed this' : 'This got every approval that it needed';
}

/** It names no member of staff, and gives none of their reasons, since the model talks to the customer. */
function describeOutcome(action: Action): string {
  const { status, timeline, customer } = action;
  if (status === 'succeeded')
    return `${describeSuccess(action)}, and it has been carried out. Do not propose it again.`;
  if (status === 'refused' && action.prompt === null)
    return `${AFTER_PROPOSING.refused} If \`message\` says to correct the arguments, you may do so and call again.`;
  if (status !== 'declined') return AFTER_PROPOSING[status] ?? '';
  const declinedBy = timeline.findLast(({ event }) => event === 'declined')?.by;
  const isByCustomer = isCustomersAlone(action) || declinedBy === customer.id;
  return `${isByCustomer ? 'The customer' : "The business's staff"} declined. ${NOT_DONE}`;
}

function describeWait(action: Action): string {
  const { status, approval } = action;
  if (status === 'preparing') return 'This proposal is still being checked, and nobody has confirmed it.';
  if (action.paused) {
    return (
      'This has been approved, but it is held, because the business has paused such actions. Nothing has been done yet. ' +
      'It will go ahead by itself when the pause ends, so do not propose it again, and do not do it another way.'
    );
  }
  if (status === 'approved') return 'This has been approved, and has not started yet.';
  if (status !== 'awaiting_confirmation') return 'It is not yet known whether this went through.';
  const [open, ...later] = approval?.stages.slice(approval.stage) ?? [];
  if (!open || (open.count === 1 && open.by.includes('customer'))) {
    const next = later.length > 0 ? ' After that it needs further approval.' : '';
    return `The customer has yet to confirm this proposal, and you cannot do that for them.${next}`;
  }
  return "This proposal is waiting for approval by the business's staff, and you cannot give it. Nothing has been done yet.";
}

export function actionResult(action: Action): ToolResult {
  const { id, status, prompt, message, data, approval, repeats } = action;
  const result = hasOutcome(action)
    ? { status, id, instruction: describeOutcome(action), message, data }
    : { ...pendingResult(id, describeWait(action)), prompt };
  if (repeats) result.instruction += ` The same was already done at ${repeats.at}, and that stands.`;
  if (!approval || approval.revision === 1) return result;
  const note =
    'A person amended your proposal. What follows is about `amended_arguments`, not the arguments that you gave, so ' +
    'tell the customer the amended values, and do not propose the difference.';
  return { ...result, instruction: `${note} ${result.instruction}`, prompt, amended_arguments: action.arguments };
}

export function asSuspended(pending: ToolResult): ToolResult {
  const advice =
    'Tell the user so, and end your turn now, with no further tool call. You will be run again when there is an ' +
    'outcome. Then make this same call, to get it.';
  return { ...pending, instruction: pending.instruction.replace(WAIT_ADVICE, advice), suspended: true };
}

export function asRepeated(result: ToolResult): ToolResult {
  const note = 'Your call started nothing new. You have already made it, and this is the same result:';
  return { ...result, instruction: `${note} ${result.instruction}`, repeated: true };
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
  const proposed = { code: resource.code, arguments: resource.proposed_arguments };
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
