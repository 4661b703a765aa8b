import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { pathOf } from '../../../src/sdk/react/live/connection';
import { useChanges, useSession } from '../../../src/sdk/react/live/context';
import { inPlainWords, isTemporary } from '../../../src/sdk/react/live/problems';
import { collectionOf, type ParleyRequest } from '../../../src/sdk/react/live/statuses';
import { useStore } from '../../../src/sdk/react/live/store';
import { useQuery } from '../../../src/sdk/react/live/use-query';
import { Button } from '../../../src/sdk/react/ui/controls';
import { LongText } from '../../../src/sdk/react/ui/text';
import { connection, journal } from '../api/client';
import type { Room } from '../api/types';
import { Empty } from '../ui/screen';
import { scrollArea } from '../ui/steady';
import { Composer } from './composer';
import { Heading } from './heading';
import { OutgoingMessage } from './outgoing-message';
import { firstWords, ThreadView } from './thread';
import { threadsOf, type Thread } from './threads';
import { useOutbox } from './use-outbox';
import { useRoom, type LiveRoom } from './use-room';
import { useUnseen } from './use-unseen';
import { effectOf, expectsReply, waitsOf } from './waits';

/** A reader this near the end, in pixels, is following the conversation and not looking back. */
const NEAR_END = 80;

/** How many of the latest waits are read, and with no feed how often. */
const WAITS = { read: 10, everyMs: 10_000 };

/** The questions and actions that these threads wait for, as far as the reader may see them. */
function useRequests(threads: Thread[]): ParleyRequest[] {
  const ids = threads
    .flatMap(({ turns }) => turns.flatMap(({ kind, payload }) => (kind === 'turn.waiting' ? payload.waiting_on : [])))
    .slice(-WAITS.read);
  const [changes, setChanges] = useState(0);
  useChanges((change) => (change.kind !== 'event' || ids.includes(change.resource.id)) && setChanges(changes + 1));
  async function read(id: string, signal: AbortSignal): Promise<ParleyRequest[]> {
    const reply = await connection.call<ParleyRequest>(
      { method: 'GET', path: pathOf(collectionOf(id), id) },
      { signal },
    );
    if (!reply.ok && isTemporary(reply.problem)) throw new Error(reply.problem.detail);
    return reply.ok ? [reply.body] : [];
  }
  const everyMs = useStore(journal) === 'live' ? undefined : WAITS.everyMs;
  const readAll = (signal: AbortSignal) => Promise.all(ids.map((id) => read(id, signal)));
  return useQuery(readAll, [ids.join(), changes, everyMs], everyMs).data?.flat() ?? [];
}

function Conversation({ room, events, drafts, showEarlier }: LiveRoom & { room: Room }) {
  const { name, names } = useSession();
  const outbox = useOutbox(room.id);
  const threads = useMemo(() => threadsOf(events), [events]);
  const box = useRef<HTMLTextAreaElement>(null);
  const log = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const followedTo = useRef(0);
  const { fresh, marker } = useUnseen(log, threads, room.last_seq, name);

  useLayoutEffect(() => {
    const [area, inner] = [log.current, content.current];
    if (!area || !inner) return undefined;
    const followEnd = (): void => {
      // Following the end would move a card or a button that somebody is about to press.
      const pointerOnControl = area.querySelector('.card:not(.finished):hover, .button:hover');
      if (!following.current || pointerOnControl) return;
      scrollArea(area, inner.offsetHeight - area.clientHeight - area.scrollTop);
      followedTo.current = area.scrollTop;
    };
    followEnd();
    const observer = new ResizeObserver(followEnd);
    observer.observe(inner);
    observer.observe(area);
    return () => observer.disconnect();
  }, []);

  const replyingTo = threads.find((thread) => thread.id === outbox.threadId);
  const writer = { name, names: names ?? [`user:${name}`] };
  const requests = useRequests(threads.toSorted((a, b) => Number(a === replyingTo) - Number(b === replyingTo)));
  const waitsIn = (thread: Thread) => waitsOf(thread, requests, room.members, writer);
  const asking = threads.flatMap((thread) =>
    waitsIn(thread).flatMap((wait) => (expectsReply(wait) ? { thread, id: wait.resource.id } : [])),
  );
  const [asked] = asking.some(({ thread }) => thread === replyingTo) ? [] : asking.slice(-1);
  // Words that were begun for another place are never moved, since they could decide something there.
  useEffect(() => {
    if (asked && asking.length === 1 && outbox.threadId === undefined && outbox.text === '')
      outbox.edit({ threadId: asked.thread.id });
  }, [asking.map(({ id }) => id).join()]);

  function replyTo(threadId?: string): void {
    outbox.edit({ threadId });
    box.current?.focus();
  }
  function send(): void {
    if (outbox.threadId === undefined || replyingTo === threads.at(-1)) following.current = true;
    outbox.send(events.at(-1)?.seq ?? 0);
  }

  return (
    <section class="room" aria-label={room.name}>
      <Heading {...{ room, threads }} />
      <div class={`marker ${marker?.side ?? ''}`} role="status">
        {marker && (
          <Button primary onClick={marker.show}>
            {marker.label}
          </Button>
        )}
      </div>
      <div
        class="log"
        role="log"
        aria-label="Conversation"
        tabIndex={0}
        ref={log}
        onScroll={({ currentTarget: { scrollTop, clientHeight } }) => {
          // The log's own scrolling is reported a frame later, when the next message may have made it longer again.
          if (following.current && scrollTop === followedTo.current) return;
          following.current = (content.current?.offsetHeight ?? 0) - scrollTop - clientHeight < NEAR_END;
        }}
      >
        <div ref={content}>
          {showEarlier && <Button onClick={showEarlier}>Show earlier messages</Button>}
          {!showEarlier && threads.length + outbox.outgoing.length === 0 && (
            <Empty title="No messages yet">
              {room.purpose && <LongText>{room.purpose}</LongText>}
              <p>Write below to start a thread. Type @ to ask one member directly.</p>
            </Empty>
          )}
          {threads.map((thread) => (
            <ThreadView
              key={thread.id}
              {...{ room, thread, drafts, fresh }}
              selected={thread === replyingTo}
              onReply={() => replyTo(thread.id)}
            />
          ))}
          {outbox.outgoing.map((message) => (
            <OutgoingMessage key={message.command.key} {...{ message, events, outbox }} />
          ))}
        </div>
      </div>
      <Composer
        {...{ room, outbox, box }}
        replyingTo={replyingTo && firstWords(replyingTo)}
        effect={replyingTo && effectOf(outbox.text, waitsIn(replyingTo), room.members, writer)}
        onReplyToWaiting={asked && (() => replyTo(asked.thread.id))}
        onNewThread={() => replyTo(undefined)}
        onSend={send}
      />
    </section>
  );
}

export function RoomView({ id, onRoom }: { id: string; onRoom: (room: Room) => void }) {
  const live = useRoom(id);
  const { room, problem } = live;
  useEffect(() => void (room && onRoom(room)), [room]);
  if (problem) {
    return (
      <section class="room vacant">
        <Empty title="This room cannot be opened">
          <p>{inPlainWords(problem)}</p>
          <a href="#rooms">All rooms</a>
        </Empty>
      </section>
    );
  }
  return room ? <Conversation {...live} room={room} /> : <p class="room vacant quiet">Loading…</p>;
}
