import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { Button, Failure, Form, Note } from '../ui/controls';
import { Empty } from '../ui/screen';
import { scrollArea } from '../ui/steady';
import { LongText } from '../ui/text';
import { Heading } from './heading';
import { HeldMessage } from './held-message';
import { MentionBox } from './mention-box';
import { firstWords, ThreadView } from './thread';
import { threadsOf } from './threads';
import { useOutbox } from './use-outbox';
import { useRoom } from './use-room';

/** A reader this near the end, in pixels, is following the conversation and not looking back. */
const NEAR_END = 80;

export function RoomView({ id }: { id: string }) {
  const { room, events, problem, showEarlier } = useRoom(id);
  const outbox = useOutbox(id);
  const threads = useMemo(() => threadsOf(events), [events]);
  const box = useRef<HTMLTextAreaElement>(null);
  const log = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current && log.current) scrollArea(log.current, log.current.scrollHeight);
  }, [events, outbox.held.length]);

  if (problem) {
    return (
      <section class="room vacant">
        <Empty title="This room cannot be opened">
          <p>{problem.detail}</p>
          <a href="#rooms">All rooms</a>
        </Empty>
      </section>
    );
  }
  if (!room) return <p class="room vacant quiet">Loading…</p>;

  const readFromStart = room.last_seq === 0 || events[0]?.seq === 1;
  const replyingTo = threads.find((thread) => thread.id === outbox.threadId);
  function aimAt(threadId?: string): void {
    outbox.edit({ threadId });
    box.current?.focus();
  }
  function send(): void {
    if (outbox.threadId === undefined) following.current = true;
    void outbox.send();
  }

  return (
    <section class="room" aria-label={room.name}>
      <Heading {...{ room, threads }} lastStop={events.findLast(({ kind }) => kind === 'room.stop_requested')?.seq} />
      <div
        class="log"
        role="log"
        aria-label="Conversation"
        tabIndex={0}
        ref={log}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          following.current = scrollHeight - scrollTop - clientHeight < NEAR_END;
        }}
      >
        {showEarlier && <Button onClick={showEarlier}>Show earlier messages</Button>}
        {readFromStart && threads.length + outbox.held.length === 0 && (
          <Empty title="No messages yet">
            {room.purpose && <LongText>{room.purpose}</LongText>}
            <p>Write below to start a thread. Type @ to ask one member directly.</p>
          </Empty>
        )}
        {threads.map((thread) => (
          <ThreadView
            key={thread.id}
            {...{ room, thread }}
            selected={thread === replyingTo}
            onReply={() => aimAt(thread.id)}
          />
        ))}
        {outbox.held.map((held) => (
          <HeldMessage
            key={held.eventId}
            held={held}
            logged={events.some(({ event_id }) => event_id === held.eventId)}
            onGone={() => outbox.release(held)}
          />
        ))}
      </div>
      <Form class="composer" onSubmit={send}>
        {room.status === 'closed' && <Note>This room is closed. Its messages can still be read.</Note>}
        {room.status === 'open' && outbox.problem && <Failure problem={outbox.problem} />}
        {room.status === 'open' && outbox.threadId !== undefined && (
          <p class="replying">
            <span>
              Replying to <bdi>{(replyingTo && firstWords(replyingTo)) || 'an earlier thread'}</bdi>
            </span>
            <button type="button" class="link" onClick={() => aimAt(undefined)}>
              New thread
            </button>
          </p>
        )}
        {(room.status === 'open' || outbox.text !== '') && (
          <div class="entry">
            <MentionBox
              box={box}
              members={room.members}
              text={outbox.text}
              placeholder={outbox.threadId === undefined ? 'Start a thread, @ to mention' : 'Reply, @ to mention'}
              readOnly={outbox.sending}
              onInput={(text) => outbox.edit({ text })}
              onEnter={send}
            />
            <Button primary busy={outbox.sending || room.status === 'closed'}>
              Send
            </Button>
          </div>
        )}
      </Form>
    </section>
  );
}
