import { pathOf } from '../api/http';
import type { Room, RoomEvent } from '../api/types';
import { useCommand } from '../api/use-command';
import { DecidingButton, Note, Receipt } from '../ui/controls';
import { useFocusKeeper } from '../ui/focus';
import { Message } from './message';
import { namesOf, noteOn } from './notes';
import type { Thread } from './threads';

interface CommandsProps {
  room: Room;
  /** Each button's label, and its command. */
  commands: Record<string, string>;
  body: object;
}

/** Buttons for one occasion. The log shows what came of them, and takes them away. */
export function Commands({ room, commands, body }: CommandsProps) {
  const { progress, busy, send } = useCommand();
  const spent = busy || progress.is === 'applied';
  return (
    <div class="commands">
      <div class="buttons">
        {Object.entries(commands).map(([label, name]) => (
          <DecidingButton busy={spent} onClick={() => send(`${pathOf('rooms', room.id)}/${name}`, body)}>
            {label}
          </DecidingButton>
        ))}
      </div>
      <Receipt progress={progress} />
    </div>
  );
}

function Turn({ room, event }: { room: Room; event: RoomEvent<'turn.started' | 'turn.deferred'> }) {
  const { member_id, lead_routing, task_id } = event.payload;
  const who = namesOf(room.members, [member_id]);
  if (event.kind === 'turn.started') {
    return <p class="aside working">{`${who} is ${lead_routing ? 'choosing who should answer' : 'working'}…`}</p>;
  }
  const fate = event.payload.reason === 'timed_out' ? 'ran out of time' : 'was interrupted';
  return (
    <div class="aside">
      <Note tone="warn">
        <p>{`${who}’s turn ${fate}, and may have done part of its work.`}</p>
        <Commands room={room} commands={{ Retry: 'retry', Discard: 'discard' }} body={{ task_id }} />
      </Note>
    </div>
  );
}

export function firstWords({ entries }: Thread): string {
  const opening = entries.find((event) => event.kind === 'message.user' || event.kind === 'message.member');
  return [...(opening?.payload.text.slice(0, 200) ?? '')].slice(0, 80).join('');
}

interface ThreadProps {
  room: Room;
  thread: Thread;
  selected: boolean;
  onReply: () => void;
}

export function ThreadView({ room, thread, selected, onReply }: ThreadProps) {
  const element = useFocusKeeper<HTMLElement>();
  const { entries, turns, open, paused } = thread;
  return (
    <article
      class={selected ? 'thread selected' : 'thread'}
      aria-label={`Thread: ${firstWords(thread)}`}
      tabIndex={-1}
      ref={element}
    >
      {entries.map((event) => {
        if (event.kind === 'message.user' || event.kind === 'message.member') {
          return <Message key={event.seq} event={event} members={room.members} />;
        }
        const note = noteOn(event, room.members);
        return (
          note && (
            <p key={event.seq} class="aside">
              {note}
            </p>
          )
        );
      })}
      {room.status === 'open' && (
        <>
          {turns.map((event) => (
            <Turn key={event.seq} room={room} event={event} />
          ))}
          {open.size > 0 && turns.length === 0 && <p class="aside working">Waiting for a member to be free…</p>}
          {paused && (
            <div class="aside" key={paused.seq}>
              <Commands room={room} commands={{ Continue: 'continue' }} body={{ thread_id: thread.id }} />
            </div>
          )}
          <div class="aside">
            <button type="button" class="link" onClick={onReply}>
              Reply
            </button>
          </div>
        </>
      )}
    </article>
  );
}
