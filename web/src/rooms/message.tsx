import type { ComponentChildren } from 'preact';
import { Pill } from '../../../src/sdk/react/ui/controls';
import { LongText, Time } from '../../../src/sdk/react/ui/text';
import type { Attachment, Member, MessageEvent, RoomDraft } from '../api/types';
import { Markdown } from '../ui/markdown';
import { nameOf } from './notes';

/** How many avatar colours the style sheet has. */
const COLOURS = 4;

interface BubbleProps {
  name: string;
  /** A member's place in the roster. */
  seat?: number;
  meta: ComponentChildren;
  children: ComponentChildren;
}

export function Bubble({ name, seat = -1, meta, children }: BubbleProps) {
  const [initial = ''] = name.trim();
  return (
    <div class="message">
      <span class={seat < 0 ? 'avatar' : `avatar seat-${seat % COLOURS}`} aria-hidden="true">
        {initial.toUpperCase()}
      </span>
      <div>
        <p class="byline">
          <bdi>{name}</bdi> {meta}
        </p>
        {children}
      </div>
    </div>
  );
}

/** An attachment's name, as a link if its URL is http or https. The page never fetches the file. */
function Attached({ attachment: { name, url } }: { attachment: Attachment }) {
  const label = <bdi>{name}</bdi>;
  return (
    <li>
      {url && /^https?:\/\//i.test(url) ? (
        <a href={url} target="_blank" rel="noreferrer">
          {label}
        </a>
      ) : (
        label
      )}
    </li>
  );
}

/** A member's reply while it is being written. Only the final text is announced to a screen reader. */
export function DraftMessage({ draft: { member_id, text }, members }: { draft: RoomDraft; members: Member[] }) {
  return (
    <div class="draft" aria-busy="true" aria-live="off">
      <Bubble
        name={nameOf(members, member_id)}
        seat={members.findIndex(({ id }) => id === member_id)}
        meta={<span class="working">writing…</span>}
      >
        <Markdown text={text} />
      </Bubble>
    </div>
  );
}

export function Message({ event, members, isNew }: { event: MessageEvent; members: Member[]; isNew: boolean }) {
  const time = (
    <>
      <Time at={event.created_at} /> {isNew && <Pill tone="busy">New</Pill>}
    </>
  );
  if (event.kind === 'message.member') {
    const { member_id, handle, text } = event.payload;
    const meta = (
      <>
        <span>agent</span> {time}
      </>
    );
    return (
      <Bubble
        name={nameOf(members, member_id, handle)}
        seat={members.findIndex(({ id }) => id === member_id)}
        meta={meta}
      >
        <LongText rendered={<Markdown text={text} />}>{text}</LongText>
      </Bubble>
    );
  }
  const { text, attachments } = event.payload;
  const meta = (
    <>
      {event.actor.kind === 'schedule' && <Pill>Scheduled</Pill>} {time}
    </>
  );
  return (
    <Bubble name={event.actor.id} meta={meta}>
      <LongText>{text}</LongText>
      {attachments.length > 0 && (
        <ul class="attachments" aria-label="Attachments">
          {attachments.map((attachment) => (
            <Attached attachment={attachment} />
          ))}
        </ul>
      )}
    </Bubble>
  );
}
