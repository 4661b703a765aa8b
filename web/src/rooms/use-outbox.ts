import { pathOf } from '../../../src/sdk/react/live/connection';
import { useDraft, useSession } from '../../../src/sdk/react/live/context';
import { isTemporary, type Problem } from '../../../src/sdk/react/live/problems';
import { pause, RETRY_MS, useTask } from '../../../src/sdk/react/live/tasks';
import { newKey, isQueued, post, type Command } from '../../../src/sdk/react/live/use-command';
import { connection } from '../api/client';

/** A message that has left the box and is not in the log yet. It is kept across a reload. */
export interface Outgoing {
  command: Command;
  text: string;
  threadId?: string;
  /** The end of the log when it was written. */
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
  outgoing: Outgoing[];
}

export interface Outbox extends Draft {
  edit(change: Partial<Pick<Draft, 'text' | 'threadId'>>): void;
  /** Moves the text out of the box at once, so that typing can go on. */
  send(afterSeq: number): void;
  /** Gives a message a new state. With no `state`, removes the message from the outbox. */
  update(message: Outgoing, state?: Outgoing['state']): void;
  /** Puts a refused message back in the box. */
  takeBack(message: Outgoing): void;
}

/** The messages that a person is writing and sending to one room. They are sent one at a time, in order. */
export function useOutbox(roomId: string): Outbox {
  const path = `${pathOf('rooms', roomId)}/messages`;
  const { name } = useSession();
  const [draft, change] = useDraft<Draft>(`outbox:${roomId}`, { text: '', outgoing: [] });

  function update({ command }: Outgoing, state?: Outgoing['state']): void {
    const updated = (each: Outgoing): Outgoing[] =>
      each.command.key !== command.key ? [each] : state ? [{ ...each, state }] : [];
    change((old) => ({ ...old, outgoing: old.outgoing.flatMap(updated) }));
  }

  const next = draft.outgoing.find(({ state }) => state.is === 'sending' || state.is === 'retrying');
  useTask(
    async (signal) => {
      while (next && !signal.aborted) {
        const reply = await post<{ event_id: string }>(connection, next.command, signal);
        if (signal.aborted) return;
        if (reply.ok) return update(next, isQueued(reply) ? { is: 'saved', eventId: reply.body.event_id } : undefined);
        if (!isTemporary(reply.problem)) return update(next, { is: 'refused', problem: reply.problem });
        update(next, { is: 'retrying' });
        await pause(RETRY_MS, signal);
      }
    },
    [next?.command.key],
  );

  function send(afterSeq: number): void {
    change((old) => {
      const { text, threadId, outgoing } = old;
      if (text.trim() === '') return old;
      const command = { path, body: { text, thread_id: threadId, by: name }, key: newKey() };
      return {
        text: '',
        threadId,
        outgoing: [...outgoing, { command, text, threadId, afterSeq, state: { is: 'sending' } }],
      };
    });
  }

  function takeBack(message: Outgoing): void {
    update(message);
    change((old) => ({
      ...old,
      threadId: message.threadId,
      text: [message.text, old.text].filter(Boolean).join('\n'),
    }));
  }

  return { ...draft, send, update, takeBack, edit: (part) => change((old) => ({ ...old, ...part })) };
}
