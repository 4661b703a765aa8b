import { after } from '../shared/time';
import { within, type Draft } from './draft';
import { eventId } from './names';
import { pauseTurn, releaseTurn, say, speakerOf } from './pausing';
import { attemptKey, openTurns, runningTurns, settingsOf, type OpenTurn, type Outcome } from './room';
import { inRosterOrder } from './settings';

/* How a call of an agent ends: with a reply, a pick, a pause, a failure, or nobody knowing. */

/** Writes a task's one final receipt. */
export function finish(
  draft: Draft,
  { discussion, turn }: OpenTurn,
  kind: 'turn.settled' | 'turn.failed' | 'turn.cancelled',
  extra: { passed: boolean } | { reason: string },
): void {
  releaseTurn(draft, { discussion, turn });
  draft.logTurn(kind, discussion, turn, extra);
  discussion.turns = discussion.turns.filter((other) => other !== turn);
}

/** Routing never broadcasts: with nobody picked, the message is the lead's alone. */
function assign(draft: Draft, { discussion, turn }: OpenTurn, memberIds: string[]): void {
  const lead = turn.memberId;
  const picks = memberIds.filter((id) => draft.isSeated(id));
  const fallback = picks.length === 0;
  const member_ids = fallback ? [lead] : picks;
  const payload = { ...within(discussion), task_id: turn.taskId, lead_member_id: lead, member_ids, fallback };
  draft.log('room.assignment', eventId(draft.room.id, turn.taskId, 'room.assignment'), payload);
  discussion.routing = false;
  discussion.queue = [...member_ids];
  discussion.backstop = member_ids.includes(lead) ? null : lead;
}

function speak(
  draft: Draft,
  open: OpenTurn,
  reply: { text: string; mentions: string[]; truncated?: true },
  ...part: unknown[]
): void {
  const { discussion, turn } = open;
  const { text, truncated, mentions } = reply;
  const settings = settingsOf(draft.room, discussion);
  say(draft, speakerOf(draft.room, open), { text, ...(truncated && { truncated }) }, ...part);
  delete turn.progress?.untold;
  discussion.replies++;
  discussion.lively = true;
  discussion.called = inRosterOrder(settings, [...discussion.called, ...mentions]).filter((id) => id !== turn.memberId);
}

function lose(draft: Draft, { discussion, turn }: OpenTurn, { reason, retrySafe }: Outcome & { kind: 'lost' }): void {
  const retried = turn.status.is === 'running' && turn.status.automatic;
  if (retrySafe && !retried) {
    turn.status = { is: 'ready', automatic: true };
    return;
  }
  turn.status = { is: 'deferred', discardAt: after(draft.now, settingsOf(draft.room, discussion).defer_timeout_s) };
  draft.logTurn('turn.deferred', discussion, turn, { reason });
}

/** Takes an attempt's outcome. One that comes when the attempt is no longer running is dropped, whatever it says. */
export function conclude(draft: Draft, attempt: string, outcome: Outcome): void {
  const open = runningTurns(draft.room).find(({ turn }) => attemptKey(turn) === attempt);
  if (!open) return;
  if (outcome.kind === 'lost') return lose(draft, open, outcome);
  if (outcome.kind === 'paused') {
    const { text } = outcome;
    if (text !== undefined) speak(draft, open, { ...outcome, text }, open.turn.attempt);
    return pauseTurn(draft, open, outcome);
  }
  if (open.turn.leadRouting) assign(draft, open, outcome.kind === 'picked' ? outcome.memberIds : []);
  else if (outcome.kind === 'spoke') speak(draft, open, outcome);
  if (outcome.kind === 'failed') finish(draft, open, 'turn.failed', { reason: outcome.reason });
  else finish(draft, open, 'turn.settled', { passed: outcome.kind === 'passed' });
}

/** Gives up an attempt, never the message: if it was to be routed, the lead takes it. */
export function discard(draft: Draft, open: OpenTurn, reason: 'discarded' | 'defer_timeout'): void {
  finish(draft, open, 'turn.cancelled', { reason });
  if (!open.turn.leadRouting) return;
  open.discussion.routing = false;
  open.discussion.queue = [open.turn.memberId];
}

/** Discards the turns that had been deferred too long by the time `at`. True if there were any. */
export function discardOverdue(draft: Draft, at: number): boolean {
  const overdue = openTurns(draft.room).filter(
    ({ turn }) => turn.status.is === 'deferred' && turn.status.discardAt <= at,
  );
  for (const open of overdue) discard(draft, open, 'defer_timeout');
  return overdue.length > 0;
}
