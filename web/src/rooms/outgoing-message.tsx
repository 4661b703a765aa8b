import { useEffect } from 'preact/hooks';
import { useSession } from '../../../src/sdk/react/live/context';
import { inPlainWords, isTemporary } from '../../../src/sdk/react/live/problems';
import { pause, RETRY_MS, useTask } from '../../../src/sdk/react/live/tasks';
import { awaitVerdict, isQueued, post } from '../../../src/sdk/react/live/use-command';
import { Note } from '../../../src/sdk/react/ui/controls';
import { LongText } from '../../../src/sdk/react/ui/text';
import { connection } from '../api/client';
import type { RoomEvent } from '../api/types';
import { hrefOf } from '../shared/route';
import { Bubble } from './message';
import { useOutgoing, type Outbox, type Outgoing } from './use-outbox';

const WORDS = { sending: 'Sending…', retrying: 'Not sent yet. Trying again…', saved: 'Saved, being processed.' };

const isUnsent = ({ state }: Outgoing): boolean => state.is === 'sending' || state.is === 'retrying';

/** Whether it is its turn. Each room's messages are sent one at a time, in order. */
const isNext = (message: Outgoing, all: Outgoing[]): boolean =>
  all.find((each) => each.roomId === message.roomId && isUnsent(each)) === message;

function Sender({ message }: { message: Outgoing }) {
  const { update, remove } = useOutgoing();
  const { command } = message;
  const isSaved = message.state.is === 'saved';
  useTask(
    async (signal) => {
      type Posted = { event_id: string; seq?: number };
      while (!signal.aborted) {
        const reply = await (isSaved ? awaitVerdict : post)<Posted>(connection, command, signal);
        if (!reply || signal.aborted) return;
        if (reply.ok && isQueued(reply)) return update(message, { is: 'saved', eventId: reply.body.event_id });
        if (reply.ok) return remove(message, reply.body.seq);
        if (!isTemporary(reply.problem)) return update(message, { is: 'refused', problem: reply.problem });
        update(message, { is: 'retrying' });
        await pause(RETRY_MS, signal);
      }
    },
    [isSaved],
  );
  return null;
}

/** Sends what was written to any room, whichever screen is open, and says so if one that was left has refused it. */
export function Sending({ openRoomId }: { openRoomId?: string }) {
  const { outgoing } = useOutgoing();
  const refused = outgoing.find(({ roomId, state }) => state.is === 'refused' && roomId !== openRoomId);
  return (
    <>
      {outgoing
        .filter((message) => message.state.is === 'saved' || isNext(message, outgoing))
        .map((message) => (
          <Sender key={message.command.key} message={message} />
        ))}
      {refused && (
        <a class="banner" href={hrefOf('room', refused.roomId)}>
          A message of yours was not posted. Open its room
        </a>
      )}
    </>
  );
}

/** A message on its way to the log. */
export function OutgoingMessage({
  message,
  events,
  outbox,
}: {
  message: Outgoing;
  events: RoomEvent[];
  outbox: Outbox;
}) {
  const { name } = useSession();
  const { state, text, afterSeq } = message;
  // The message can reach the log before the POST has answered with its id, so until then it is matched by its text.
  const isThis = (event: RoomEvent): boolean =>
    state.is === 'saved'
      ? event.event_id === state.eventId
      : event.seq > afterSeq && event.kind === 'message.user' && event.actor.id === name && event.payload.text === text;
  const isOnItsWay = state.is === 'saved' || isNext(message, outbox.outgoing);
  const logged = isOnItsWay ? events.find(isThis) : undefined;
  const { remove } = useOutgoing();
  useEffect(() => void (logged && state.is === 'saved' && remove(message, logged.seq)), [logged, state.is]);

  if (logged) return null;
  return (
    <div class="thread outgoing">
      <Bubble name={name} meta={null}>
        <LongText>{text}</LongText>
      </Bubble>
      <div class="aside">
        {state.is === 'refused' ? (
          <Note tone="bad">
            This was not posted. {inPlainWords(state.problem)}{' '}
            <button type="button" class="link" onClick={() => outbox.takeBack(message)}>
              Edit
            </button>
          </Note>
        ) : (
          <p class="working">{WORDS[state.is]}</p>
        )}
      </div>
    </div>
  );
}
