import { resourceOf } from '../subagents/waits';
import type { PostToRoom } from './bodies';
import type { Draft } from './draft';
import type { Posted } from './ledger';
import { mentioned, type MentionRules } from './mentions';
import { postIds } from './names';
import type { Opening, RoomWait, StoredRoom } from './room';
import { end } from './rounds';
import { leadOf, type Settings } from './settings';

/** What became of a message that was offered to the questions and actions that its thread waits for. */
export interface OfferReport {
  kind: 'offered';
  seq: number;
  /** True if the message answered, confirmed or declined one of them. */
  decided: boolean;
  /** The ids of the actions that its author has confirmed, and that now wait for staff. */
  withStaff: string[];
}

/** Who hears a message first: the lead, to route it, or the members of round 0. */
function audienceOf(settings: Settings, body: PostToRoom, opens: boolean, rules?: MentionRules): 'lead' | string[] {
  const named = mentioned(body.text ?? '', settings.members, rules);
  if (named.length > 0 || body.scheduled) return named.map(({ id }) => id);
  const routed = settings.routing === 'lead' && leadOf(settings) && (opens || settings.follow_ups === 'lead');
  return routed ? 'lead' : settings.members.map(({ id }) => id);
}

function waitsIn({ waits = [] }: StoredRoom, threadId: string): RoomWait[] {
  return waits.filter((wait) => wait.threadId === threadId && !wait.withdrawn);
}

function openDiscussion({ room }: Draft, { id, threadId, seq, audience }: Opening, throughSeq: number): void {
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

/** Ends the thread's earlier discussions, except those that wait for one of the actions in `spared`. */
function supersede(draft: Draft, { threadId, seq }: Opening, spared: string[] = []): void {
  const kept = waitsIn(draft.room, threadId).filter((wait) => spared.includes(resourceOf(wait) ?? ''));
  for (const discussion of draft.discussionsIn(threadId)) {
    if (discussion.openingSeq > seq || kept.some(({ discussionId }) => discussionId === discussion.id)) continue;
    end(draft, discussion, 'superseded', 'newer_message');
  }
}

/**
 * Logs a message and opens its discussion. A person's message supersedes whatever its thread was about. If the thread
 * waits for a question or an action, the message is first offered to that. `at` is when the message was received.
 */
export function post(draft: Draft, key: string, body: PostToRoom, at: number, rules?: MentionRules): Posted {
  const { room } = draft;
  const { text = '', attachments = [], metadata = {}, scheduled, by } = body;
  const { event_id, thread_id } = postIds(room.id, key, body.thread_id);
  const thread = draft.thread(thread_id);
  const audience = audienceOf(room.settings, body, thread.lastMessageSeq === 0, rules);

  const actor = { kind: scheduled ? 'schedule' : 'user', id: by } as const;
  const seq = draft.log('message.user', event_id, { thread_id, text, attachments, metadata }, actor);
  const opening = { id: event_id, threadId: thread_id, seq, audience };
  draft.show(thread_id, seq);
  if (!scheduled && thread.paused) draft.setPaused(thread_id, null);

  const awaited = waitsIn(room, thread_id).length > 0 || room.offers?.some(({ threadId }) => threadId === thread_id);
  if (awaited && !scheduled) {
    (room.offers ??= []).push({ ...opening, at, throughSeq: seq });
  } else {
    if (!scheduled) supersede(draft, opening);
    openDiscussion(draft, opening, thread.lastMessageSeq);
  }
  return { event_id, thread_id, seq };
}

export function onOfferReport(draft: Draft, { seq, decided, withStaff }: Omit<OfferReport, 'kind'>): void {
  const { room } = draft;
  const offer = room.offers?.find((each) => each.seq === seq);
  if (!offer) return;
  if (!decided) {
    supersede(draft, offer, withStaff);
    openDiscussion(draft, offer, offer.throughSeq);
  }
  room.offers = room.offers?.filter((each) => each !== offer);
}

/** A thread offers one message at a time, in order. This gives the first its targets, once they all exist. */
export function advanceOffers(draft: Draft): void {
  const busy = new Set<string>();
  for (const offer of draft.room.offers ?? []) {
    if (busy.has(offer.threadId)) continue;
    const waits = waitsIn(draft.room, offer.threadId);
    if (!offer.targets && waits.length === 0) {
      onOfferReport(draft, { seq: offer.seq, decided: false, withStaff: [] });
      continue;
    }
    busy.add(offer.threadId);
    if (waits.some(({ step }) => step.is === 'opening')) continue;
    offer.targets ??= waits.map((wait) => ({ id: resourceOf(wait) ?? '', memberId: wait.memberId }));
  }
}
