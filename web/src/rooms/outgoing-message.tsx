import { useSession } from '../../../src/sdk/react/live/context';
import { inPlainWords } from '../../../src/sdk/react/live/problems';
import { useTask } from '../../../src/sdk/react/live/tasks';
import { awaitVerdict } from '../../../src/sdk/react/live/use-command';
import { Note } from '../../../src/sdk/react/ui/controls';
import { LongText } from '../../../src/sdk/react/ui/text';
import { connection } from '../api/client';
import type { RoomEvent } from '../api/types';
import { Bubble } from './message';
import type { Outbox, Outgoing } from './use-outbox';

const WORDS = { sending: 'Sending…', retrying: 'Not sent yet. Trying again…', saved: 'Saved, being processed.' };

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
  const logged = (state.is === 'saved' || state.is === 'sending') && events.some(isThis);

  useTask(
    async (signal) => {
      if (state.is !== 'saved') return;
      if (logged) return outbox.update(message);
      const verdict = await awaitVerdict(connection, message.command, signal);
      if (verdict) outbox.update(message, verdict.ok ? undefined : { is: 'refused', problem: verdict.problem });
    },
    [state.is, logged],
  );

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
