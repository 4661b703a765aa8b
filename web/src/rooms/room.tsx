import { useEffect, useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { useSession } from '../../../src/sdk/react/live/context';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { Button } from '../../../src/sdk/react/ui/controls';
import { LongText } from '../../../src/sdk/react/ui/text';
import type { Room } from '../api/types';
import { Empty } from '../ui/screen';
import { scrollArea } from '../ui/steady';
import { Composer } from './composer';
import { Heading } from './heading';
import { OutgoingMessage } from './outgoing-message';
import { firstWords, ThreadView } from './thread';
import { threadsOf } from './threads';
import { useOutbox } from './use-outbox';
import { useRoom, type LiveRoom } from './use-room';
import { useUnseen } from './use-unseen';

/** A reader this near the end, in pixels, is following the conversation and not looking back. */
const NEAR_END = 80;

function Conversation({ room, events, drafts, showEarlier }: LiveRoom & { room: Room }) {
  const { name } = useSession();
  const outbox = useOutbox(room.id);
  const threads = useMemo(() => threadsOf(events), [events]);
  const box = useRef<HTMLTextAreaElement>(null);
  const log = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const { fresh, marker } = useUnseen(log, threads, room.last_seq, name);

  useLayoutEffect(() => {
    const [area, inner] = [log.current, content.current];
    if (!area || !inner) return undefined;
    const followEnd = (): void => {
      // Following the end would move a card or a button that somebody is about to press.
      const pointerOnControl = area.querySelector('.card:not(.finished):hover, .button:hover');
      if (following.current && !pointerOnControl)
        scrollArea(area, inner.offsetHeight - area.clientHeight - area.scrollTop);
    };
    followEnd();
    const observer = new ResizeObserver(followEnd);
    observer.observe(inner);
    observer.observe(area);
    return () => observer.disconnect();
  }, []);

  const replyingTo = threads.find((thread) => thread.id === outbox.threadId);
  function replyTo(threadId?: string): void {
    outbox.edit({ threadId });
    box.current?.focus();
  }
  function send(): void {
    if (outbox.threadId === undefined) following.current = true;
    outbox.send(events.at(-1)?.seq ?? 0);
  }

  return (
    <section class="room" aria-label={room.name}>
      <Heading {...{ room, threads }} />
      <div class="marker" role="status">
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
