import type { RefObject } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { MAX_TEXT_BYTES } from '../../../src/domain/rooms/bodies';
import { Button, Form, Note } from '../../../src/sdk/react/ui/controls';
import { listOf } from '../../../src/sdk/react/ui/text';
import type { Room } from '../api/types';
import { MentionBox } from './mention-box';
import { completionAt, unknownMentions } from './mentions';
import type { Outbox } from './use-outbox';

interface ComposerProps {
  room: Room;
  outbox: Outbox;
  box: RefObject<HTMLTextAreaElement | null>;
  /** The first words of the thread that is being replied to. */
  replyingTo?: string;
  /** What the message would do to a question or a proposal that its thread waits for. */
  effect?: string;
  /** Given while another thread waits for this person. */
  onReplyToWaiting?: () => void;
  onNewThread: () => void;
  onSend: () => void;
}

export function Composer({ room: { members, status }, outbox, box, ...props }: ComposerProps) {
  const { replyingTo, effect, onReplyToWaiting, onNewThread, onSend } = props;
  const { text, threadId } = outbox;
  const open = status === 'open';
  const tooLong = new Blob([text]).size > MAX_TEXT_BYTES;
  // A mention that is still being typed, and could yet become a member's, is no mistake.
  const unknown = useMemo(
    () => (tooLong ? [] : unknownMentions(text.slice(0, completionAt(text, text.length, members)?.start), members)),
    [text, members],
  );
  /** The text that was held back once for its unknown mentions. Sending it again goes ahead. */
  const [warnedOf, setWarnedOf] = useState<string>();
  const held = warnedOf === text ? unknownMentions(text, members) : [];
  const warned = held.length > 0 ? held : unknown;

  function send(): void {
    if (!open || tooLong) return;
    if (warnedOf !== text && unknownMentions(text, members).length > 0) return setWarnedOf(text);
    setWarnedOf(undefined);
    onSend();
  }

  return (
    <Form className="composer" onSubmit={send}>
      {!open && <Note>This room is closed. Its messages can still be read.</Note>}
      {open && tooLong && <Note tone="bad">This message is too long. Shorten it, or send it in parts.</Note>}
      <div role="status">
        {open && warned.length > 0 && (
          <Note tone="warn">
            Nobody here is called {listOf(warned.slice(0, 3), 'or')}.
            {held.length > 0 && ' Send again to post it anyway.'}
          </Note>
        )}
      </div>
      {open && onReplyToWaiting && (
        <p class="replying">
          <span>A thread waits for you</span>
          <button type="button" class="link" onClick={onReplyToWaiting}>
            Reply there
          </button>
        </p>
      )}
      {open && threadId !== undefined && (
        <p class="replying">
          <span>
            Replying to <bdi>{replyingTo || 'an earlier thread'}</bdi>
          </span>
          <button type="button" class="link" onClick={onNewThread}>
            New thread
          </button>
        </p>
      )}
      <p class="effect" role="status">
        {open && effect}
      </p>
      {(open || text !== '') && (
        <div class="entry">
          <MentionBox
            {...{ box, members, text }}
            placeholder={threadId === undefined ? 'Start a thread, @ to mention' : 'Reply, @ to mention'}
            onInput={(typed) => outbox.edit({ text: typed })}
            onEnter={send}
          />
          <Button primary busy={!open}>
            Send
          </Button>
        </div>
      )}
    </Form>
  );
}
