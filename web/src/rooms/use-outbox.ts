import { pathOf } from '../../../src/sdk/react/live/connection';
import { useDraft, useSession } from '../../../src/sdk/react/live/context';
import type { Problem } from '../../../src/sdk/react/live/problems';
import { newKey, type Command } from '../../../src/sdk/react/live/use-command';

/** A message that has left the box and is not in the log yet. It is kept across a reload. */
export interface Outgoing {
  roomId: string;
  command: Command;
  text: string;
  threadId?: string;
  /** It is not among the events up to this one. */
  afterSeq: number;
  state:
    | { is: 'sending' }
    /** It got no answer, and is being sent again under the same key. */
    | { is: 'retrying' }
    /** Temporal has stored it, and no worker has judged it yet. */
    | { is: 'saved'; eventId: string }
    | { is: 'refused'; problem: Problem };
}

interface Draft {
  text: string;
  threadId?: string;
}

/** The messages that are on their way to any room, in the order in which they were written. */
export function useOutgoing() {
  const [outgoing, change] = useDraft<Outgoing[]>('outgoing', []);
  const isSame = (a: Outgoing, b: Outgoing): boolean => a.command.key === b.command.key;
  return {
    outgoing,
    add: (message: Outgoing): void => change((old) => [...old, message]),
    update: (message: Outgoing, state: Outgoing['state']): void =>
      change((old) => old.map((each) => (isSame(each, message) ? { ...each, state } : each))),
    /** `seq` is its place in the log, if it got one. A later message with the same text must not be taken for it. */
    remove: (message: Outgoing, seq = 0): void =>
      change((old) =>
        old
          .filter((each) => !isSame(each, message))
          .map((each) => (each.roomId === message.roomId ? { ...each, afterSeq: Math.max(each.afterSeq, seq) } : each)),
      ),
  };
}

export interface Outbox extends Draft {
  outgoing: Outgoing[];
  edit(change: Partial<Draft>): void;
  /** Moves the text out of the box at once, so that typing can go on. */
  send(afterSeq: number): void;
  /** Puts a refused message back in the box. */
  takeBack(message: Outgoing): void;
}

/** What a person is writing to one room, and what they have written that is not in its log yet. */
export function useOutbox(roomId: string): Outbox {
  const { name } = useSession();
  const [draft, change] = useDraft<Draft>(`outbox:${roomId}`, { text: '' });
  const { outgoing, add, remove } = useOutgoing();

  function send(afterSeq: number): void {
    change(({ text, threadId }) => {
      if (text.trim() === '') return { text, threadId };
      const body = { text, thread_id: threadId, by: name };
      const command = { path: `${pathOf('rooms', roomId)}/messages`, body, key: newKey() };
      add({ roomId, command, text, threadId, afterSeq, state: { is: 'sending' } });
      return { text: '', threadId };
    });
  }

  function takeBack(message: Outgoing): void {
    remove(message);
    change(({ text }) => ({ threadId: message.threadId, text: [message.text, text].filter(Boolean).join('\n') }));
  }

  return {
    ...draft,
    outgoing: outgoing.filter((message) => message.roomId === roomId),
    edit: (part) => change((old) => ({ ...old, ...part })),
    send,
    takeBack,
  };
}
