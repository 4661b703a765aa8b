import { chatId, chatRoomId } from '../../temporal/chat-ids';
import { IF_MISSING, rpc } from '../../temporal/rpc';
import { openTurns, type StoredRoom } from '../../domain/rooms/room';
import { MAX_PAUSES } from '../../domain/subagents/pauses';
import type { AuthoredThread } from '../../store/authors';
import { messageLane } from '../../store/lanes';
import type { Storage } from '../storage';
import { roomsAmong, type ErasableRow } from './rows';

/* An agent that pauses saves the messages that it has read, so blanking a person's messages is not enough. */

/** A paused turn knows its own requests, and the few before them that its prompt listed. This covers several turns. */
const REQUESTS_IN_REACH = 5 * MAX_PAUSES;

/** A thread in which agents have paused after reading the subject's messages. */
export interface PausedThread {
  roomId: string;
  workflowId: string;
  threadId: string;
  /** The tasks whose saved values hold those messages. */
  taskIds: string[];
  /** True while the room's workflow still runs one of those turns. */
  mustStop: boolean;
}

async function isRunning({ context: { temporal } }: Storage, { workflowId }: StoredRoom): Promise<boolean> {
  const description = await rpc(temporal, () => temporal.workflow.getHandle(workflowId).describe(), IF_MISSING);
  return description?.status.name === 'RUNNING';
}

export async function findPausedThreads(storage: Storage, authored: AuthoredThread[]): Promise<PausedThread[]> {
  const found: PausedThread[] = [];
  for (const { roomId, lane, firstSeq, lastSeq } of authored) {
    const room = await storage.database.use((store) => store.room(roomId));
    if (!room) continue;
    const turns = openTurns(room)
      // An unpaused turn is stopped only if its discussion began by the person's last message: it may be answering them.
      .filter(({ discussion, turn }) =>
        turn.progress ? turn.seenThroughSeq >= firstSeq : discussion.openingSeq <= lastSeq,
      )
      .map(({ discussion, turn }) => ({ threadId: discussion.threadId, taskId: turn.taskId }));
    // A turn that has ended keeps its saved values for as long as the room follows its confirmed action.
    const withdrawn = (room.waits ?? []).filter((wait) => wait.withdrawn);
    const isInThread = ({ threadId }: { threadId: string }): boolean => messageLane(threadId) === lane;
    const tasks = [...turns, ...withdrawn].filter(isInThread);
    if (!tasks[0]) continue;
    found.push({
      roomId,
      workflowId: room.workflowId,
      threadId: tasks[0].threadId,
      taskIds: tasks.map(({ taskId }) => taskId),
      mustStop: turns.some(isInThread) && (await isRunning(storage, room)),
    });
  }
  return found;
}

/** Every thread that has saved values, or with `orRunning` any turn, in those of the sessions that are rooms. */
export async function findSavingThreads(
  storage: Storage,
  sessionIds: string[],
  orRunning = false,
): Promise<(AuthoredThread & { threadId: string })[]> {
  const found = [];
  for (const roomId of await storage.query((db) => roomsAmong(db, sessionIds))) {
    const room = await storage.database.use((store) => store.room(roomId));
    if (!room) continue;
    const paused = openTurns(room).flatMap(({ discussion, turn }) => (turn.progress || orRunning ? discussion : []));
    const threadIds = new Set([...paused, ...(room.waits ?? [])].map(({ threadId }) => threadId));
    const seqs = { firstSeq: 0, lastSeq: orRunning ? Infinity : 0 };
    found.push(...[...threadIds].map((threadId) => ({ roomId, threadId, lane: messageLane(threadId), ...seqs })));
  }
  return found;
}

/** The threads in which one of these questions was asked, and a turn may have saved the response. */
export async function findAskingThreads(storage: Storage, rows: ErasableRow[]): Promise<AuthoredThread[]> {
  const responded = rows.filter(
    ({ flow, status }) => flow === 'clarification' && ['answered', 'declined'].includes(status),
  );
  const sessionIds = responded.flatMap(({ session_id }) => session_id ?? []);
  const found: AuthoredThread[] = [];
  for (const thread of await findSavingThreads(storage, sessionIds)) {
    const requests = await storage.database.use((store) =>
      store.requests(thread.roomId, thread.threadId, REQUESTS_IN_REACH),
    );
    if (requests.some(({ payload }) => responded.some(({ id }) => id === payload.waiting_on))) found.push(thread);
  }
  return found;
}

/** The workflow ids that a chat with this session would have. It is `CHANNEL:CHAT`, and either part may hold a colon. */
export function chatsNamedBy({ context }: Storage, sessionId: string): string[] {
  return [...sessionId.matchAll(/:/g)].map(({ index }) =>
    chatId(context.taskQueue, { channel: sessionId.slice(0, index), chat: sessionId.slice(index + 1) }),
  );
}

/** The rooms of the chat whose session this is. None if it is no chat's. */
export async function findChatRooms(storage: Storage, sessionId: string): Promise<string[]> {
  const found: string[] = [];
  for (const chat of chatsNamedBy(storage, sessionId)) {
    for (let number = 0; ; number++) {
      const [id] = await storage.query((db) => roomsAmong(db, [chatRoomId(chat, number)]));
      if (!id) break;
      found.push(id);
    }
  }
  return found;
}
