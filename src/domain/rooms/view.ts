import type { Resource } from '../shared/flow';
import { literal, signalHint } from '../shared/markdown';
import { timestamp } from '../shared/time';
import { resourceOf } from '../subagents/waits';
import { openTurns, type OpenTurn, type RoomStatus, type StoredRoom } from './room';
import type { Settings } from './settings';

/** A chat of people and agents, with its settings. Its messages are read with `rooms.events` or `rooms.follow`. */
export interface Room extends Resource<RoomStatus>, Settings {
  /** The `seq` of the newest event in the log. */
  last_seq: number;
  /** How many discussions have not ended. */
  open_discussions: number;
}

export function view(room: StoredRoom): Room {
  return {
    id: room.id,
    status: room.status,
    workflow_id: room.workflowId,
    created_at: timestamp(room.createdAt),
    ...room.settings,
    last_seq: room.lastSeq,
    open_discussions: room.discussions.length + (room.offers?.length ?? 0),
  };
}

/** The most turns that the Temporal UI lists for a room. */
const TURNS_SHOWN = 20;

function explainTurn({ waits = [] }: StoredRoom, { discussion, turn }: OpenTurn): string[] {
  const { status, taskId: task_id } = turn;
  const what = turn.leadRouting ? 'routing turn' : `turn in round ${turn.round}`;
  const line = `- ${literal(turn.memberId)}, ${what} of thread ${literal(discussion.threadId)}`;
  const wait = waits.find(({ taskId }) => taskId === task_id);
  if (wait) return [`${line}: waiting for ${literal(resourceOf(wait) ?? 'its request to be made')}`];
  if (status.is !== 'deferred') return [`${line}: ${status.is === 'running' ? 'running' : 'about to be called again'}`];
  return [
    `${line}: **deferred**, and discarded at ${timestamp(status.discardAt)}`,
    signalHint('To try that turn again', 'retry', { task_id }),
    signalHint('To give that turn up', 'discard', { task_id }),
  ];
}

export function explain(room: StoredRoom, saving: boolean): string {
  const { name, members } = room.settings;
  if (room.status === 'closed') return `${literal(name)} is closed. Its transcript can still be read.`;
  const count = room.discussions.length;
  const doing = count === 0 ? 'is waiting for a message' : `has ${count} discussion${count === 1 ? '' : 's'} under way`;
  return [
    `${literal(name)} ${doing}. Members: ${members.map(({ handle }) => literal(handle)).join(', ')}.`,
    ...(saving ? ['It is waiting for its database. Signals keep their place until that answers.'] : []),
    '',
    ...openTurns(room)
      .slice(0, TURNS_SHOWN)
      .flatMap((open) => explainTurn(room, open)),
    signalHint('To post', 'post', { text: 'Hello', by: 'operator' }),
    signalHint('To end every discussion', 'stop'),
    signalHint('To go on with a bounded discussion', 'continue', { thread_id: 'THREAD_ID' }),
    signalHint('To change a setting', 'update', { max_rounds: 5 }),
    signalHint('To close the room', 'close'),
  ].join('\n');
}
