import { within, type Draft } from './draft';
import type { Ending } from './log';
import { eventId, taskId } from './names';
import { runningTurns, settingsOf, type Discussion, type Turn } from './room';
import { inRosterOrder } from './settings';
import { finish } from './turns';

/* Whose turn it is, and when a discussion is over. */

/** Lets one turn run at a time in each thread and for each member. */
class Floor {
  private readonly threads = new Set<string>();
  private readonly members = new Set<string>();

  /** No turn begins in a thread until it is known whether a person's message supersedes it. */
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

function waitingIn(draft: Draft, discussion: Discussion): string[] {
  const { queue, called, lively, turns } = discussion;
  const ids = [...queue, ...(lively ? called : []), ...turns.map(({ memberId }) => memberId)];
  return inRosterOrder(settingsOf(draft.room, discussion), ids);
}

/** Ends a discussion, and cancels the turns that it has open. */
export function end(draft: Draft, discussion: Discussion, status: Ending, reason: string): void {
  const { room } = draft;
  const payload = { ...within(discussion), status, reason, waiting_member_ids: waitingIn(draft, discussion) };
  for (const turn of discussion.turns) {
    finish(draft, { discussion, turn }, 'turn.cancelled', { reason: status });
  }
  // A discussion that is continued ends again, each time under a budget of its own.
  draft.log('room.activity', eventId(room.id, discussion.id, discussion.roundLimit, discussion.replyLimit), payload);
  if (status === 'bounded')
    draft.setPaused(discussion.threadId, { discussion, settings: settingsOf(room, discussion) });
  room.discussions = room.discussions.filter((other) => other !== discussion);
}

/** A member who has left takes no further turn. One that is running may finish. */
function dropLeavers(draft: Draft, discussion: Discussion): void {
  const settings = settingsOf(draft.room, discussion);
  for (const turn of discussion.turns) {
    if (turn.status.is === 'running' || draft.isSeated(turn.memberId)) continue;
    finish(draft, { discussion, turn }, 'turn.cancelled', { reason: 'member_left' });
  }
  if (discussion.routing && discussion.turns.length === 0 && !draft.isSeated(settings.lead_member_id)) {
    discussion.routing = false;
    discussion.queue = settings.members.map(({ id }) => id);
  }
  discussion.queue = discussion.queue.filter((id) => draft.isSeated(id));
  discussion.called = discussion.called.filter((id) => draft.isSeated(id));
}

function run(draft: Draft, discussion: Discussion, turn: Turn): void {
  const { status } = turn;
  turn.attempt++;
  turn.status = { is: 'running', automatic: status.is === 'ready' && status.automatic };
  turn.seenThroughSeq = turn.leadRouting ? discussion.openingSeq - 1 : discussion.throughSeq;
  if (status.is !== 'resuming') draft.logTurn('turn.started', discussion, turn);
  else if (status.waitedOn) draft.logTurn('turn.resumed', discussion, turn, { waiting_on: status.waitedOn });
}

function begin(draft: Draft, discussion: Discussion, memberId: string): void {
  const { id, round, routing: leadRouting } = discussion;
  const turn: Turn = {
    taskId: taskId(draft.room.id, id, memberId, round, leadRouting),
    memberId,
    round,
    leadRouting,
    seenThroughSeq: 0,
    attempt: 0,
    status: { is: 'ready', automatic: false },
  };
  discussion.turns.push(turn);
  run(draft, discussion, turn);
}

/** Finds who comes next when a round has run out: the lead if all its picks were silent, or else a new round. */
function refill(draft: Draft, discussion: Discussion): void {
  const { backstop, replies, called, round } = discussion;
  if (backstop !== null && replies === 0 && discussion.turns.length === 0) {
    discussion.backstop = null;
    if (draft.isSeated(backstop)) discussion.queue = [backstop];
  } else if (discussion.lively && called.length > 0 && round + 1 < discussion.roundLimit) {
    discussion.round++;
    discussion.lively = false;
    discussion.queue = inRosterOrder(settingsOf(draft.room, discussion), called, discussion.round);
  }
}

/** A member whose turn is paused takes no second one: it sees what was said meanwhile when it resumes. */
function skipPaused(discussion: Discussion): void {
  const paused = discussion.turns.filter(({ progress }) => progress).map(({ memberId }) => memberId);
  discussion.queue = discussion.queue.filter((id) => !paused.includes(id));
}

function wrapUp(draft: Draft, discussion: Discussion): void {
  const { replies, replyLimit, woke } = discussion;
  if (waitingIn(draft, discussion).length > 0) {
    end(draft, discussion, 'bounded', replies >= replyLimit ? 'max_messages' : 'max_rounds');
  } else {
    end(draft, discussion, 'settled', replies > 0 ? 'answered' : woke ? 'unanswered' : 'no_mentions');
  }
}

function step(draft: Draft, discussion: Discussion, floor: Floor): void {
  dropLeavers(draft, discussion);
  const { threadId, turns } = discussion;
  if (turns.some(({ status }) => status.is === 'running')) return;
  const again = turns.find(
    ({ status, memberId }) => ['ready', 'resuming'].includes(status.is) && floor.take(threadId, memberId),
  );
  if (again) return run(draft, discussion, again);

  if (discussion.routing) {
    const lead = settingsOf(draft.room, discussion).lead_member_id;
    if (turns.length === 0 && lead !== null && floor.take(threadId, lead)) begin(draft, discussion, lead);
    return;
  }
  if (discussion.replies < discussion.replyLimit) {
    skipPaused(discussion);
    if (discussion.queue.length === 0) refill(draft, discussion);
    skipPaused(discussion);
    const [next, ...rest] = discussion.queue;
    if (next !== undefined) {
      if (!floor.take(threadId, next)) return;
      discussion.queue = rest;
      return begin(draft, discussion, next);
    }
  }
  if (turns.length === 0) wrapUp(draft, discussion);
}

/** Starts every turn that can start, for older discussions first, and ends those with nothing left to wait for. */
export function advance(draft: Draft): void {
  const floor = new Floor();
  for (const { discussion, turn } of runningTurns(draft.room)) floor.take(discussion.threadId, turn.memberId);
  for (const { threadId } of draft.room.offers ?? []) floor.hold(threadId);
  for (const discussion of draft.room.discussions) step(draft, discussion, floor);
}
