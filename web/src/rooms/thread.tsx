import type { ComponentChildren } from 'preact';
import { pathOf } from '../../../src/sdk/react/live/connection';
import { useSession } from '../../../src/sdk/react/live/context';
import { useCommand } from '../../../src/sdk/react/live/use-command';
import { DecidingButton, Note, CommandStatus } from '../../../src/sdk/react/ui/controls';
import { useFocusKeeper } from '../../../src/sdk/react/ui/steady';
import type { Room, RoomDraft, RoomEvent } from '../api/types';
import { WaitingCard } from '../cards/waiting-card';
import { DraftMessage, Message } from './message';
import { namesOf, noteOn } from './notes';
import type { OpenTurn, Thread } from './threads';

interface CommandsProps {
  room: Room;
  /** Identifies the turn or pause that these buttons act on. Use it as the component's `key` too. */
  commandKey: string;
  /** Each button's label, and its command. */
  commands: Record<string, string>;
  body: object;
}

/** Buttons that send a room a command. They stay disabled after a press, until the log's next event removes them. */
function Commands({ room, commandKey, commands, body }: CommandsProps) {
  const { progress, busy, send } = useCommand(`${room.id}/${commandKey}`);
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
      <CommandStatus progress={progress} />
    </div>
  );
}

function Turn({ room, event, draft }: { room: Room; event: OpenTurn; draft?: RoomDraft }) {
  const { member_id, lead_routing, task_id } = event.payload;
  const who = namesOf(room.members, [member_id]);
  if (event.kind === 'turn.waiting') return <p class="aside">{`${who} will carry on once this is settled.`}</p>;
  if (event.kind !== 'turn.deferred') {
    if (draft) return <DraftMessage draft={draft} members={room.members} />;
    return <p class="aside working">{`${who} is ${lead_routing ? 'choosing who should answer' : 'working'}…`}</p>;
  }
  const fate = event.payload.reason === 'timed_out' ? 'ran out of time' : 'was interrupted';
  return (
    <div class="aside" data-seq={event.seq}>
      <Note tone="warn">
        <p>{`${who}’s turn ${fate}, and may have done part of its work.`}</p>
        <Commands
          room={room}
          commandKey={`turn/${event.seq}`}
          commands={{ Retry: 'retry', Discard: 'discard' }}
          body={{ task_id }}
        />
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
  /** By task id. */
  drafts: Map<string, RoomDraft>;
  /** The `seq` of each message to mark as new. */
  fresh: number[];
  selected: boolean;
  onReply: () => void;
}

export function ThreadView({ room, thread, drafts, fresh, selected, onReply }: ThreadProps) {
  const { name } = useSession();
  const element = useFocusKeeper<HTMLElement>();
  const { id, entries, turns, open, paused, stoppedBy } = thread;
  const stopKey = `stop/${id}/${stoppedBy.size}`;

  function entryOf(event: RoomEvent): ComponentChildren {
    if (event.kind === 'message.user' || event.kind === 'message.member') {
      return (
        <div key={event.seq} data-seq={event.seq}>
          <Message event={event} members={room.members} isNew={fresh.includes(event.seq)} />
        </div>
      );
    }
    if (event.kind === 'turn.waiting') {
      return (
        <div key={event.seq} data-seq={event.seq} class="inset">
          <WaitingCard id={event.payload.waiting_on} />
        </div>
      );
    }
    const note = noteOn(event, room.members, thread);
    return (
      note && (
        <p key={event.seq} class="aside">
          {note}
        </p>
      )
    );
  }

  return (
    <article
      class={selected ? 'thread selected' : 'thread'}
      aria-label={`Thread: ${firstWords(thread)}`}
      tabIndex={-1}
      ref={element}
    >
      {entries.map(entryOf)}
      {room.status === 'open' && (
        <>
          {turns.map((event) => (
            <Turn key={event.seq} room={room} event={event} draft={drafts.get(event.payload.task_id)} />
          ))}
          {open.size > 0 && turns.length === 0 && <p class="aside working">Waiting for a member to be free…</p>}
          <div class="aside thread-tools">
            <button type="button" class="link" onClick={onReply}>
              Reply
            </button>
            {paused && (
              <Commands
                key={paused.seq}
                room={room}
                commandKey={`continue/${paused.seq}`}
                commands={{ Continue: 'continue' }}
                body={{ thread_id: id }}
              />
            )}
            {open.size > 0 && (
              <Commands
                key={stopKey}
                room={room}
                commandKey={stopKey}
                commands={{ Stop: 'stop' }}
                body={{ thread_id: id, by: name }}
              />
            )}
          </div>
        </>
      )}
    </article>
  );
}
