import { useRef, useState } from 'preact/hooks';
import { newKey, pathOf, post, type Command, type Problem } from '../api/http';
import { useDraft, useSession } from '../shared/session';

/** A message that was answered 202, and is not in the log yet. */
export interface Held {
  eventId: string;
  text: string;
  command: Command;
}

interface Draft {
  text: string;
  threadId?: string;
  /** The last try, whose key makes sending the same message again a repeat, even after a reload. */
  tried?: Command;
  held: Held[];
}

export interface Outbox extends Draft {
  sending: boolean;
  problem?: Problem;
  edit(change: Partial<Pick<Draft, 'text' | 'threadId'>>): void;
  /** True once the API has stored the message. Until then the text stays. */
  send(): Promise<boolean>;
  release(held: Held): void;
}

export function useOutbox(roomId: string): Outbox {
  const path = `${pathOf('rooms', roomId)}/messages`;
  const { name } = useSession();
  const [draft, change] = useDraft<Draft>(path, { text: '', held: [] });
  const [sending, setSending] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const underWay = useRef(false);

  async function send(): Promise<boolean> {
    const { text, threadId, tried } = draft;
    if (underWay.current || text.trim() === '') return false;
    const body = { text, thread_id: threadId, by: name };
    const command =
      tried && JSON.stringify(tried.body) === JSON.stringify(body) ? tried : { path, body, key: newKey() };
    change((old) => ({ ...old, tried: command }));
    setProblem(undefined);
    setSending((underWay.current = true));
    const reply = await post<{ event_id: string }>(command);
    setSending((underWay.current = false));
    if (!reply.ok) {
      setProblem(reply.problem);
      return false;
    }
    const held = reply.status === 202 ? [{ eventId: reply.body.event_id, text, command }] : [];
    change((old) => ({ text: '', threadId: old.threadId, held: [...old.held, ...held] }));
    return true;
  }

  return {
    ...draft,
    sending,
    problem,
    send,
    edit: (part) => change((old) => ({ ...old, ...part })),
    release: ({ eventId }) => change((old) => ({ ...old, held: old.held.filter((each) => each.eventId !== eventId) })),
  };
}
