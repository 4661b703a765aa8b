import { isDeepStrictEqual } from 'node:util';
import type { EventKind, RoomEvent } from '../../src/domain/rooms/log';
import type { Entry } from '../host/journal';
import { check, indexBy, type Section } from './check';

/** A post that was answered 2xx. A 202 has no `seq`. */
export interface Post {
  text: string;
  event_id: string;
  seq?: number;
}

export interface RoomStory {
  id: string;
  posts: Post[];
  /** What a reader was given while the faults went on. */
  followed: RoomEvent[];
  log: RoomEvent[];
}

function ofKind<Kind extends EventKind>(events: RoomEvent[], ...kinds: Kind[]): RoomEvent<Kind>[] {
  return events.filter(({ kind }) => (kinds as EventKind[]).includes(kind)) as RoomEvent<Kind>[];
}

export function checkRooms(rooms: RoomStory[], journal: Entry[]): Section {
  const events = rooms.flatMap(({ log }) => log);
  const posted = ofKind(events, 'message.user');
  const started = ofKind(events, 'turn.started');
  const tasks = [...new Set(started.map(({ payload }) => payload.task_id))];
  const byTask = (some: { payload: { task_id: string } }[]) => indexBy(some, ({ payload }) => payload.task_id);
  const startsOf = byTask(started);
  const messagesOf = byTask(ofKind(events, 'message.member'));
  const receiptsOf = byTask(ofKind(events, 'turn.settled', 'turn.failed', 'turn.cancelled'));
  const endingsOf = indexBy(ofKind(events, 'room.activity'), ({ payload }) => payload.discussion_event_id);
  const withText = indexBy(posted, ({ payload }) => payload.text);
  const callsOf = indexBy(journal, ({ subject }) => subject);

  return {
    title: 'Rooms',
    figures: {
      posts: posted.length,
      events: events.length,
      turns: started.length,
      deferred: ofKind(events, 'turn.deferred').length,
    },
    checks: [
      check('no gap or repeat in a log', rooms, ({ id, log }) => {
        const ids = log.map(({ event_id }) => event_id);
        const odd = log.find(({ seq, event_id }, index) => seq !== index + 1 || ids.indexOf(event_id) !== index);
        return odd && `${id} has a gap or a repeat at seq ${odd.seq}`;
      }),
      check('what a reader saw never changes', rooms, ({ id, followed, log }) => {
        const odd = followed.find((event, index) => !isDeepStrictEqual(event, log[index]));
        return odd && `${id} showed another event at seq ${odd.seq}`;
      }),
      check(
        'every accepted post is there once, as promised',
        rooms.flatMap(({ posts }) => posts),
        (post) => {
          const [event, ...more] = withText(post.text);
          const kept = event?.event_id === post.event_id && event.seq === (post.seq ?? event.seq) && more.length === 0;
          return (
            !kept && `"${post.text}" (${post.event_id}) is in the log ${withText(post.text).length} times, or elsewhere`
          );
        },
      ),
      check('at most one message, and one final receipt, per task', tasks, (task) => {
        const [messages, receipts] = [messagesOf(task).length, receiptsOf(task).length];
        return (messages > 1 || receipts !== 1) && `${task} has ${messages} messages and ${receipts} final receipts`;
      }),
      check('no agent is called more often than the log says', tasks, (task) => {
        return callsOf(task).length > startsOf(task).length && `${task} called its agent ${callsOf(task).length} times`;
      }),
      check('every discussion ended, once', posted, ({ event_id }) => {
        return endingsOf(event_id).length !== 1 && `${event_id} ended ${endingsOf(event_id).length} times`;
      }),
    ],
  };
}
