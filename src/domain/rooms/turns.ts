import { after } from '../shared/time';
import { discussionFields, type RoomChange } from './change';
import { eventId } from './ids';
import { pauseTurn, releaseTurn, postMemberMessage, speakerOf } from './pausing';
import { attemptKey, openTurns, runningTurns, settingsOf, type OpenTurn, type TurnResult } from './room';
import { inRosterOrder } from './settings';

/* What follows when a call of an agent ends: with a reply, a lead's pick, a pause or a failure, or by being lost. */

/** Ends a turn, with its one final event in the log. */
export function finishTurn(
  change: RoomChange,
  { discussion, turn }: OpenTurn,
  kind: 'turn.settled' | 'turn.failed' | 'turn.cancelled',
  extra: { passed: boolean } | { reason: string },
): void {
  releaseTurn(change, { discussion, turn });
  change.logTurn(kind, discussion, turn, extra);
  discussion.turns = discussion.turns.filter((other) => other !== turn);
}

/** Queues the members that the lead picked. If it picked nobody, the lead alone takes the message. */
function assign(change: RoomChange, { discussion, turn }: OpenTurn, memberIds: string[]): void {
  const lead = turn.memberId;
  const picks = memberIds.filter((id) => change.isSeated(id));
  const fallback = picks.length === 0;
  const member_ids = fallback ? [lead] : picks;
  const payload = { ...discussionFields(discussion), task_id: turn.taskId, lead_member_id: lead, member_ids, fallback };
  change.log('room.assignment', eventId(change.room.id, turn.taskId, 'room.assignment'), payload);
  discussion.routing = false;
  discussion.queue = [...member_ids];
  discussion.backstop = member_ids.includes(lead) ? null : lead;
}

function postReply(
  change: RoomChange,
  open: OpenTurn,
  reply: { text: string; mentions: string[]; truncated?: true },
  ...part: unknown[]
): void {
  const { discussion, turn } = open;
  const { text, truncated, mentions } = reply;
  const settings = settingsOf(change.room, discussion);
  postMemberMessage(change, speakerOf(change.room, open), { text, ...(truncated && { truncated }) }, ...part);
  delete turn.progress?.untold;
  discussion.replies++;
  discussion.lively = true;
  discussion.called = inRosterOrder(settings, [...discussion.called, ...mentions]).filter((id) => id !== turn.memberId);
}

/** A `retrySafe` agent gets one automatic retry. Otherwise the turn is deferred for a person to decide. */
function onAttemptLost(
  change: RoomChange,
  { discussion, turn }: OpenTurn,
  { reason, retrySafe }: TurnResult & { kind: 'lost' },
): void {
  const retried = turn.status.is === 'running' && turn.status.automatic;
  if (retrySafe && !retried) {
    turn.status = { is: 'ready', automatic: true };
    return;
  }
  turn.status = { is: 'deferred', discardAt: after(change.now, settingsOf(change.room, discussion).defer_timeout_s) };
  change.logTurn('turn.deferred', discussion, turn, { reason });
}

/** Applies the result of an attempt. A result that comes after its attempt was cancelled is dropped. */
export function onTurnResult(change: RoomChange, attempt: string, result: TurnResult): void {
  const open = runningTurns(change.room).find(({ turn }) => attemptKey(turn) === attempt);
  if (!open) return;
  if (result.kind === 'lost') return onAttemptLost(change, open, result);
  if (result.kind === 'paused') {
    const { text } = result;
    if (text !== undefined) postReply(change, open, { ...result, text }, open.turn.attempt);
    return pauseTurn(change, open, result);
  }
  if (open.turn.leadRouting) assign(change, open, result.kind === 'picked' ? result.memberIds : []);
  else if (result.kind === 'spoke') postReply(change, open, result);
  if (result.kind === 'failed') finishTurn(change, open, 'turn.failed', { reason: result.reason });
  else finishTurn(change, open, 'turn.settled', { passed: result.kind === 'passed' });
}

/** Gives up a deferred turn. If that turn was to route the message, the lead takes the message itself. */
export function discardTurn(change: RoomChange, open: OpenTurn, reason: 'discarded' | 'defer_timeout'): void {
  finishTurn(change, open, 'turn.cancelled', { reason });
  if (!open.turn.leadRouting) return;
  open.discussion.routing = false;
  open.discussion.queue = [open.turn.memberId];
}

/** Discards the turns that had been deferred too long by the time `at`. True if there were any. */
export function discardOverdue(change: RoomChange, at: number): boolean {
  const overdue = openTurns(change.room).filter(
    ({ turn }) => turn.status.is === 'deferred' && turn.status.discardAt <= at,
  );
  for (const open of overdue) discardTurn(change, open, 'defer_timeout');
  return overdue.length > 0;
}
