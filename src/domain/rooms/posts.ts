import { resourceOf } from '../subagents/waits';
import type { PostToRoom } from './bodies';
import type { RoomChange } from './change';
import type { Posted } from './ledger';
import { mentioned, type MentionRules } from './mentions';
import { postIds } from './ids';
import { postMemberMessage } from './pausing';
import type { OpeningMessage, RoomWait, StoredRoom } from './room';
import { endDiscussion } from './rounds';
import { leadOf, type Settings } from './settings';

/*
 * People's messages. In a thread that waits for a question or an action, a message may be the reply to that. So it is
 * first "offered" to the resource as a typed reply, and opens a discussion only if it decides nothing there.
 */

/** What became of a message that was offered to the questions and actions that its thread waits for. */
export interface OfferReport {
  kind: 'offered';
  seq: number;
  /** True if the message answered, confirmed or declined one of them. */
  decided: boolean;
  /** With `decided`: it was meant as the answer to this question, and `text` says why it is none. */
  askAgain?: { id: string; text: string };
  /** The ids of those that this message must leave waiting, such as a confirmed action that is with staff. */
  withStaff: string[];
}

/** Who gets a message first: the lead, to route it, or the ids of the members of round 0. */
function audienceOf(
  settings: Settings,
  body: PostToRoom,
  opensThread: boolean,
  rules?: MentionRules,
): 'lead' | string[] {
  const addressed = mentioned(body.text ?? '', settings.members, rules);
  if (addressed.length > 0 || body.scheduled) return addressed.map(({ id }) => id);
  const routed = settings.routing === 'lead' && leadOf(settings) && (opensThread || settings.follow_ups === 'lead');
  return routed ? 'lead' : settings.members.map(({ id }) => id);
}

function waitsIn({ waits = [] }: StoredRoom, threadId: string): RoomWait[] {
  return waits.filter((wait) => wait.threadId === threadId && !wait.withdrawn);
}

function openDiscussion(
  { room }: RoomChange,
  { id, threadId, seq, audience }: OpeningMessage,
  throughSeq: number,
): void {
  room.discussions.push({
    id,
    threadId,
    openingSeq: seq,
    throughSeq,
    edition: room.edition,
    routing: audience === 'lead',
    backstop: null,
    round: 0,
    queue: audience === 'lead' ? [] : audience,
    called: [],
    lively: false,
    turns: [],
    woke: audience === 'lead' || audience.length > 0,
    replies: 0,
    roundLimit: room.settings.max_rounds,
    replyLimit: room.settings.max_messages,
  });
}

/** Ends the thread's earlier discussions, except those that wait for one of the spared actions. */
function supersede(change: RoomChange, { threadId, seq }: OpeningMessage, sparedActionIds: string[] = []): void {
  const kept = waitsIn(change.room, threadId).filter((wait) => sparedActionIds.includes(resourceOf(wait) ?? ''));
  for (const discussion of change.discussionsIn(threadId)) {
    if (discussion.openingSeq > seq || kept.some(({ discussionId }) => discussionId === discussion.id)) continue;
    endDiscussion(change, discussion, 'superseded', 'newer_message');
  }
}

/**
 * Logs a message and opens its discussion. A person's message supersedes whatever its thread was about. If the thread
 * waits for a question or an action, the message is first offered to that. `at` is when the message was received.
 */
export function post(change: RoomChange, key: string, body: PostToRoom, at: number, rules?: MentionRules): Posted {
  const { room } = change;
  const { text = '', attachments = [], metadata = {}, scheduled, by } = body;
  const { event_id, thread_id } = postIds(room.id, key, body.thread_id);
  const thread = change.thread(thread_id);
  const audience = audienceOf(room.settings, body, thread.lastMessageSeq === 0, rules);

  const actor = { kind: scheduled ? 'schedule' : 'user', id: by } as const;
  const seq = change.log('message.user', event_id, { thread_id, text, attachments, metadata }, actor);
  const opening = { id: event_id, threadId: thread_id, seq, audience };
  change.noteMessage(thread_id, seq);
  if (!scheduled && thread.paused) change.setBounded(thread_id, null);

  const threadIsWaiting =
    waitsIn(room, thread_id).length > 0 || room.offers?.some(({ threadId }) => threadId === thread_id);
  if (threadIsWaiting && !scheduled) {
    (room.offers ??= []).push({ ...opening, at, throughSeq: seq });
  } else {
    if (!scheduled) supersede(change, opening);
    openDiscussion(change, opening, thread.lastMessageSeq);
  }
  return { event_id, thread_id, seq };
}

export function onOfferReport(change: RoomChange, report: Omit<OfferReport, 'kind'>): void {
  const { seq, decided, withStaff, askAgain } = report;
  const { room } = change;
  const offer = room.offers?.find((each) => each.seq === seq);
  if (!offer) return;
  const asker = askAgain && room.waits?.find((wait) => resourceOf(wait) === askAgain.id);
  if (asker) postMemberMessage(change, asker, { text: askAgain.text }, 'again', seq);
  if (!decided) {
    supersede(change, offer, withStaff);
    openDiscussion(change, offer, offer.throughSeq);
  }
  room.offers = room.offers?.filter((each) => each !== offer);
}

/**
 * A thread offers its messages one at a time, in order. This starts each thread's next offer by setting its `targets`,
 * once every question and action that the thread waits for has been created.
 */
export function advanceOffers(change: RoomChange): void {
  const busy = new Set<string>();
  for (const offer of change.room.offers ?? []) {
    if (busy.has(offer.threadId)) continue;
    const waits = waitsIn(change.room, offer.threadId);
    if (!offer.targets && waits.length === 0) {
      onOfferReport(change, { seq: offer.seq, decided: false, withStaff: [] });
      continue;
    }
    busy.add(offer.threadId);
    if (waits.some(({ step }) => step.is === 'opening')) continue;
    offer.targets ??= waits.map((wait) => ({ id: resourceOf(wait) ?? '', memberId: wait.memberId }));
  }
}
