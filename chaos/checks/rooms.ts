import { isDeepStrictEqual } from 'node:util';
import type { EventKind, RoomEvent } from '../../src/domain/rooms/log';
import type { Call } from '../host/calls';
import { check, indexBy, type Check, type Interference, type Section } from './check';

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
  interference?: Interference;
  /** A restore of the database may have taken a part of its log. */
  hasLost?: boolean;
}

export function ofKind<Kind extends EventKind>(events: RoomEvent[], ...kinds: Kind[]): RoomEvent<Kind>[] {
  return events.filter(({ kind }) => (kinds as EventKind[]).includes(kind)) as RoomEvent<Kind>[];
}

/** The rules that hold for any room's log. */
export function checkLogs(rooms: Omit<RoomStory, 'posts'>[]): Check[] {
  return [
    check('no gap or repeat in a log', rooms, ({ id, log, hasLost }) => {
      const ids = log.map(({ event_id }) => event_id);
      const odd = log.find((event, index) => {
        const due = (log[index - 1]?.seq ?? 0) + 1;
        // Only a restore may leave a gap, and the room must mark it.
        const from = hasLost && event.kind === 'room.gap' ? event.payload.from_seq : event.seq;
        return from !== due || ids.indexOf(event.event_id) !== index;
      });
      return odd && `${id} has a gap or a repeat at seq ${odd.seq}`;
    }),
    check(
      'what a reader saw never changes',
      rooms.filter(({ hasLost }) => !hasLost),
      ({ id, followed, log }) => {
        const odd = followed.find((event, index) => !isDeepStrictEqual(event, log[index]));
        return odd && `${id} showed another event at seq ${odd.seq}`;
      },
    ),
  ];
}

export function checkRooms(all: RoomStory[], calls: Call[]): Section {
  const rooms = all.filter(({ hasLost }) => !hasLost);
  const events = rooms.flatMap(({ log }) => log);
  const posted = ofKind(events, 'message.user');
  const started = ofKind(events, 'turn.started');
  const tasks = [...new Set(started.map(({ payload }) => payload.task_id))];
  const byTask = <Event extends { payload: { task_id: string } }>(some: Event[]) =>
    indexBy(some, ({ payload }) => payload.task_id);
  const startsOf = byTask(started);
  const messagesOf = byTask(ofKind(events, 'message.member'));
  const receiptsOf = byTask(ofKind(events, 'turn.settled', 'turn.failed', 'turn.cancelled'));
  const endingsOf = indexBy(ofKind(events, 'room.activity'), ({ payload }) => payload.discussion_event_id);
  const withText = indexBy(posted, ({ payload }) => payload.text);
  // Terminate runs no code, so it leaves turns and discussions unfinished.
  const cutShort = new Set(rooms.flatMap(({ log, interference }) => (interference?.terminated ? log : [])));
  // A 202 promises a place in the log only while the room stays open.
  const promised = rooms.flatMap(({ posts, interference }) => posts.filter(({ seq }) => seq || !interference));
  const callsOf = indexBy(calls, ({ subject }) => subject);

  return {
    title: 'Rooms',
    figures: {
      rooms: all.length,
      'cut by a restore': all.length - rooms.length,
      posts: posted.length,
      events: events.length,
      turns: started.length,
      deferred: ofKind(events, 'turn.deferred').length,
    },
    checks: [
      ...checkLogs(all),
      check('every accepted post is there once, as promised', promised, (post) => {
        const [event, ...more] = withText(post.text);
        const kept = event?.event_id === post.event_id && event.seq === (post.seq ?? event.seq) && more.length === 0;
        return (
          !kept && `"${post.text}" (${post.event_id}) is in the log ${withText(post.text).length} times, or elsewhere`
        );
      }),
      check('at most one message, and one final receipt, per task', tasks, (task) => {
        const [messages, receipts] = [messagesOf(task).length, receiptsOf(task).length];
        const unfinished = receipts === 0 && !startsOf(task).some((start) => cutShort.has(start));
        return (
          (messages > 1 || receipts > 1 || unfinished) &&
          `${task} has ${messages} messages and ${receipts} final receipts`
        );
      }),
      check('no agent is called more often than the log says', tasks, (task) => {
        return callsOf(task).length > startsOf(task).length && `${task} called its agent ${callsOf(task).length} times`;
      }),
      check('every discussion ended, once', posted, (post) => {
        const endings = endingsOf(post.event_id).length;
        return (endings > 1 || (endings === 0 && !cutShort.has(post))) && `${post.event_id} ended ${endings} times`;
      }),
      check('no turn fails on a worker that lacks its agent', ofKind(events, 'turn.failed'), ({ payload }) => {
        return payload.reason === 'unknown_agent' && `${payload.task_id} failed with unknown_agent`;
      }),
    ],
  };
}
