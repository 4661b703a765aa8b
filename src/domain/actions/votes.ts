import { changeOpenStage, openStageOf, votersIn, type Approval, type Vote } from '../approvals/stages';
import { accept, refuse, type Command } from '../shared/commands';
import { notActive } from '../shared/errors';
import type { Step } from '../shared/flow';
import { after, timestamp } from '../shared/time';
import { beginRound } from './execution';
import { addToTimeline, end, update, type ActionState, type Details, type VoteBody } from './state';
import { openNextStage, stageEvent } from './waiting';

/* What a confirm or a decline does, once its author is known to be entitled. */

type VoteCommand = Command<string, VoteBody>;

function detailsOf({ body: { by, operator, channel, text, reason, grant_id } }: VoteCommand): Details {
  return { by, operator, channel, text, reason, ...(grant_id && { via: 'grant', grant_id }) };
}

function voteOf({ at, body: { by, operator, signed_in } }: VoteCommand): Vote {
  return { by, at: timestamp(at), ...(operator !== undefined && { operator, ...(signed_in && { signed_in }) }) };
}

function counted(state: ActionState, command: VoteCommand): ActionState {
  const { stage = 0, revision = 1 } = state.resource.approval ?? {};
  return { ...state, approvals: [...(state.approvals ?? []), { ...voteOf(command), stage, revision }] };
}

function execute(state: ActionState, command: VoteCommand, now: number, details: Details): Step<ActionState> {
  const { by, metadata = null } = command.body;
  return { state: beginRound({ ...state, confirmedBy: by, confirmation: metadata }, command.at, now, details) };
}

function castVote(before: ActionState, approval: Approval, command: VoteCommand, now: number): Step<ActionState> {
  const { stage, revision } = approval;
  const { votes = [], count = 1 } = openStageOf(approval) ?? {};
  const withVote = update(before, { approval: changeOpenStage(approval, { votes: [...votes, voteOf(command)] }) });
  const state = addToTimeline(counted(withVote, command), 'voted', now, { ...detailsOf(command), stage, revision });
  if (votes.length + 1 < count) return { state, events: [stageEvent(state, 'voted', votes.length + 1)] };
  if (stage + 1 < approval.stages.length) return openNextStage(state, stage + 1, now);
  const { by, via, grant_id } = detailsOf(command);
  return execute(state, command, now, { by, via, grant_id });
}

/** How long the vote that would start execution stays good while no worker takes it up. Other votes stay good. */
export function goodForS({ resource: { approval }, policy, settings }: ActionState): number {
  if (!approval) return settings.confirmTtlS;
  const { votes = [], count = 1 } = openStageOf(approval) ?? {};
  const isLast = approval.stage === approval.stages.length - 1 && votes.length + 1 >= count;
  return isLast ? (policy?.[approval.stage]?.timeoutS ?? 0) : Infinity;
}

export function confirm(state: ActionState, command: VoteCommand, now: number): Step<ActionState> {
  const { approval } = state.resource;
  const verdicts = [accept(command, { decision: 'confirm' })];
  if (approval && votersIn(approval.stages).includes(command.body.by)) return { state, verdicts };
  if (now > after(command.at, goodForS(state))) {
    const outcome = approval ? 'so it does not count' : 'and the action has expired';
    return {
      state,
      verdicts: [refuse(command, notActive(`No worker took up this confirmation in time, ${outcome}.`))],
    };
  }
  const step = approval
    ? castVote(state, approval, command, now)
    : execute(counted(state, command), command, now, detailsOf(command));
  return { ...step, verdicts };
}

export function decline(state: ActionState, command: VoteCommand, now: number): Step<ActionState> {
  const details = { ...detailsOf(command), stage: state.resource.approval?.stage };
  return { state: end(state, 'declined', now, { details }), verdicts: [accept(command, { decision: 'decline' })] };
}
