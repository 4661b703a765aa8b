import type { PostToRoom } from './bodies';
import type { Draft } from './draft';
import type { Posted } from './ledger';
import { mentioned, type MentionRules } from './mentions';
import { postIds } from './names';
import { end } from './rounds';
import { leadOf, type Settings } from './settings';

/** Who hears a message first: the lead, to route it, or the members of round 0. */
function audienceOf(
  settings: Settings,
  { text = '', scheduled }: PostToRoom,
  opens: boolean,
  rules?: MentionRules,
): 'lead' | string[] {
  const named = mentioned(text, settings.members, rules);
  if (named.length > 0 || scheduled) return named.map(({ id }) => id);
  const routed = settings.routing === 'lead' && leadOf(settings) && (opens || settings.follow_ups === 'lead');
  return routed ? 'lead' : settings.members.map(({ id }) => id);
}

/** Logs a message and opens its discussion. A person's message supersedes whatever its thread was about. */
export function post(draft: Draft, key: string, body: PostToRoom, rules?: MentionRules): Posted {
  const { room } = draft;
  const { text = '', attachments = [], metadata = {}, scheduled, by } = body;
  const { event_id, thread_id } = postIds(room.id, key, body.thread_id);
  const thread = draft.thread(thread_id);
  const audience = audienceOf(room.settings, body, thread.lastMessageSeq === 0, rules);

  const actor = { kind: scheduled ? 'schedule' : 'user', id: by } as const;
  const seq = draft.log('message.user', event_id, { thread_id, text, attachments, metadata }, actor);
  draft.show(thread_id, seq);
  if (!scheduled) {
    for (const discussion of draft.discussionsIn(thread_id)) end(draft, discussion, 'superseded', 'newer_message');
    if (thread.paused) draft.setPaused(thread_id, null);
  }
  room.discussions.push({
    id: event_id,
    threadId: thread_id,
    openingSeq: seq,
    throughSeq: seq,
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
  return { event_id, thread_id, seq };
}
