import { discussionFields, type RoomChange } from './change';
import type { Ending } from './log';
import { eventId, taskId } from './ids';
import { runningTurns, settingsOf, type Discussion, type Turn } from './room';
import { inRosterOrder } from './settings';
import { finishTurn } from './turns';

/* Whose turn it is, and when a discussion is over. */

/** Lets one turn run at a time in each thread and for each member. */
class TurnLocks {
  private readonly threads = new Set<string>();
  private readonly members = new Set<string>();

  /** Locks a thread while its offer is undecided, since that message may yet supersede the discussion. */
  hold(threadId: string): void {
    this.threads.add(threadId);
  }

  take(threadId: string, memberId: string): boolean {
    if (this.threads.has(threadId) || this.members.has(memberId)) return false;
    this.threads.add(threadId);
    this.members.add(memberId);
    return true;
  }
}

/** The members who still have a turn to take or to finish. */
function waitingMembers(change: RoomChange, discussion: Discussion): string[] {
  const { queue, called, lively, turns } = discussion;
  const ids = [...queue, ...(lively ? called : []), ...turns.map(({ memberId }) => memberId)];
  return inRosterOrder(settingsOf(change.room, discussion), ids);
}

/** Ends a discussion, and cancels the turns that it has open. */
export function endDiscussion(change: RoomChange, discussion: Discussion, status: Ending, reason: string): void {
  const { room } = change;
  const payload = {
    ...discussionFields(discussion),
    status,
    reason,
    waiting_member_ids: waitingMembers(change, discussion),
  };
  for (const turn of discussion.turns) {
    finishTurn(change, { discussion, turn }, 'turn.cancelled', { reason: status });
  }
  // A continued discussion ends more than once. Its budget differs each time, and so makes the event's id unique.
  change.log('room.activity', eventId(room.id, discussion.id, discussion.roundLimit, discussion.replyLimit), payload);
  if (status === 'bounded')
    change.setBounded(discussion.threadId, { discussion, settings: settingsOf(room, discussion) });
  room.discussions = room.discussions.filter((other) => other !== discussion);
}

/** A member who has left the room takes no further turn, but may finish one that is running. */
function dropDepartedMembers(change: RoomChange, discussion: Discussion): void {
  const settings = settingsOf(change.room, discussion);
  for (const turn of discussion.turns) {
    if (turn.status.is === 'running' || change.isSeated(turn.memberId)) continue;
    finishTurn(change, { discussion, turn }, 'turn.cancelled', { reason: 'member_left' });
  }
  if (discussion.routing && discussion.turns.length === 0 && !change.isSeated(settings.lead_member_id)) {
    discussion.routing = false;
    discussion.queue = settings.members.map(({ id }) => id);
  }
  discussion.queue = discussion.queue.filter((id) => change.isSeated(id));
  discussion.called = discussion.called.filter((id) => change.isSeated(id));
}

function startAttempt(change: RoomChange, discussion: Discussion, turn: Turn): void {
  const { status } = turn;
  turn.attempt++;
  turn.status = { is: 'running', automatic: status.is === 'ready' && status.automatic };
  turn.seenThroughSeq = turn.leadRouting ? discussion.openingSeq - 1 : discussion.throughSeq;
  if (status.is !== 'resuming') change.logTurn('turn.started', discussion, turn);
  else if (status.waitedOn) change.logTurn('turn.resumed', discussion, turn, { waiting_on: status.waitedOn });
}

function startTurn(change: RoomChange, discussion: Discussion, memberId: string): void {
  const { id, round, routing: leadRouting } = discussion;
  const turn: Turn = {
    taskId: taskId(change.room.id, id, memberId, round, leadRouting),
    memberId,
    round,
    leadRouting,
    seenThroughSeq: 0,
    attempt: 0,
    status: { is: 'ready', automatic: false },
  };
  discussion.turns.push(turn);
  startAttempt(change, discussion, turn);
}

/** Fills a queue that has run out: with the lead if none of its picks replied, or else with the next round. */
function refillQueue(change: RoomChange, discussion: Discussion): void {
  const { backstop, replies, called, round } = discussion;
  if (backstop !== null && replies === 0 && discussion.turns.length === 0) {
    discussion.backstop = null;
    if (change.isSeated(backstop)) discussion.queue = [backstop];
  } else if (discussion.lively && called.length > 0 && round + 1 < discussion.roundLimit) {
    discussion.round++;
    discussion.lively = false;
    discussion.queue = inRosterOrder(settingsOf(change.room, discussion), called, discussion.round);
  }
}

/** A member with a paused turn gets no second turn. When the first resumes, it sees what was said meanwhile. */
function skipPaused(discussion: Discussion): void {
  const paused = discussion.turns.filter(({ progress }) => progress).map(({ memberId }) => memberId);
  discussion.queue = discussion.queue.filter((id) => !paused.includes(id));
}

/** Ends a discussion in which no turn can start. It is `bounded` if only its budget kept a member from a turn. */
function endQuietDiscussion(change: RoomChange, discussion: Discussion): void {
  const { replies, replyLimit, woke } = discussion;
  if (waitingMembers(change, discussion).length > 0) {
    endDiscussion(change, discussion, 'bounded', replies >= replyLimit ? 'max_messages' : 'max_rounds');
  } else {
    endDiscussion(change, discussion, 'settled', replies > 0 ? 'answered' : woke ? 'unanswered' : 'no_mentions');
  }
}

function advanceDiscussion(change: RoomChange, discussion: Discussion, locks: TurnLocks): void {
  dropDepartedMembers(change, discussion);
  const { threadId, turns } = discussion;
  if (turns.some(({ status }) => status.is === 'running')) return;
  const readyTurn = turns.find(
    ({ status, memberId }) => ['ready', 'resuming'].includes(status.is) && locks.take(threadId, memberId),
  );
  if (readyTurn) return startAttempt(change, discussion, readyTurn);

  if (discussion.routing) {
    const lead = settingsOf(change.room, discussion).lead_member_id;
    if (turns.length === 0 && lead !== null && locks.take(threadId, lead)) startTurn(change, discussion, lead);
    return;
  }
  if (discussion.replies < discussion.replyLimit) {
    skipPaused(discussion);
    if (discussion.queue.length === 0) refillQueue(change, discussion);
    skipPaused(discussion);
    const [next, ...rest] = discussion.queue;
    if (next !== undefined) {
      if (!locks.take(threadId, next)) return;
      discussion.queue = rest;
      return startTurn(change, discussion, next);
    }
  }
  if (turns.length === 0) endQuietDiscussion(change, discussion);
}

/** Starts every turn that can start, oldest discussion first, and ends the discussions that have nothing left to do. */
export function advanceDiscussions(change: RoomChange): void {
  const locks = new TurnLocks();
  for (const { discussion, turn } of runningTurns(change.room)) locks.take(discussion.threadId, turn.memberId);
  for (const { threadId } of change.room.offers ?? []) locks.hold(threadId);
  for (const discussion of change.room.discussions) advanceDiscussion(change, discussion, locks);
}
