import { afterOutcome, afterPause, isInDatabase, type Pause } from '../subagents/pauses';
import { beginWait, isReportOf, onPending, resourceOf, withdraw, type WaitReport } from '../subagents/waits';
import type { RoomChange } from './change';
import { eventId } from './ids';
import { openTurns, settingsOf, type OpenTurn, type RoomWait, type Speaker, type StoredRoom } from './room';
import { memberOf } from './settings';

/*
 * Turns whose agent has asked or proposed. Until the outcome comes, their member and their thread are free for others.
 */

export function speakerOf(room: StoredRoom, { discussion, turn }: OpenTurn): Speaker {
  const handle = memberOf(settingsOf(room, discussion), turn.memberId)?.handle ?? turn.memberId;
  const { taskId, memberId, round } = turn;
  return { threadId: discussion.threadId, discussionId: discussion.id, taskId, memberId, handle, round };
}

/** Posts a member's message. `part` makes its event id differ from those of the task's other messages. */
export function postMemberMessage(
  change: RoomChange,
  speaker: Speaker,
  content: { text: string; truncated?: true },
  ...part: unknown[]
): void {
  const { threadId, discussionId, taskId, memberId, handle, round } = speaker;
  const place = { thread_id: threadId, discussion_event_id: discussionId };
  const payload = { ...place, task_id: taskId, member_id: memberId, handle, round, ...content };
  const id = eventId(change.room.id, taskId, 'message.member', ...part);
  change.noteMessage(threadId, change.log('message.member', id, payload, { kind: 'member', id: memberId }));
}

export function pauseTurn(change: RoomChange, open: OpenTurn, pause: Pause): void {
  const { room } = change;
  const { turn } = open;
  turn.progress = afterPause(turn.progress, pause);
  turn.status = { is: 'waiting' };
  turn.hasRows ||= [pause.request, pause.state].some(isInDatabase);
  (room.waits ??= []).push({
    ...speakerOf(room, open),
    ...beginWait(turn.taskId, turn.progress.pauses, pause.request),
  });
}

export function updateWaits({ room }: RoomChange, update: (wait: RoomWait) => RoomWait): void {
  room.waits &&= room.waits.map(update);
}

/**
 * Cleans up after a turn that is ending. Posts any action's outcome that its agent did not report, and withdraws what
 * the turn waits for.
 */
export function releaseTurn(change: RoomChange, open: OpenTurn): void {
  const { taskId, progress, status, hasRows } = open.turn;
  if (progress?.untold) postMemberMessage(change, speakerOf(change.room, open), { text: progress.untold }, 'untold');
  if (status.is === 'waiting') updateWaits(change, (wait) => (wait.taskId === taskId ? withdraw(wait) : wait));
  else if (hasRows) change.deleteSavedValues(taskId);
}

/** Applies what an activity read about a question or an action. A report is dropped if a later read has begun. */
export function onWaitReport(change: RoomChange, report: WaitReport): void {
  const { room } = change;
  const wait = room.waits?.find((each) => isReportOf(each, report));
  if (!wait) return;
  const open = wait.withdrawn ? undefined : openTurns(room).find(({ turn }) => turn.taskId === wait.taskId);
  const { result } = report;
  if (result.is === 'pending') {
    if (open && wait.step.is === 'opening')
      change.logTurn('turn.waiting', open.discussion, open.turn, { waiting_on: result.id });
    return updateWaits(change, (each) => (each === wait ? onPending(wait, result.id, change.now) : each));
  }

  room.waits = room.waits?.filter((each) => each !== wait);
  if (open?.turn.progress) {
    open.turn.progress = afterOutcome(open.turn.progress, result.outcome, result.message);
    open.turn.hasRows ||= isInDatabase(result.outcome);
    open.turn.status = { is: 'resuming', waitedOn: resourceOf(wait) ?? null };
    return;
  }
  if (result.message) postMemberMessage(change, wait, { text: result.message }, 'outcome');
  change.deleteSavedValues(wait.taskId);
}
