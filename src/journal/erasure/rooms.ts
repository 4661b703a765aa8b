import { IF_MISSING, rpc } from '../../client/shared/rpc';
import { openTurns, type StoredRoom } from '../../domain/rooms/room';
import type { AuthoredThread } from '../../store/authors';
import { messageLane } from '../../store/lanes';
import type { Storage } from '../storage';

/* An agent that pauses saves the messages that it has read, so blanking a person's messages is not enough. */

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
  for (const { roomId, lane, firstSeq } of authored) {
    const room = await storage.database.use((store) => store.room(roomId));
    if (!room) continue;
    const turns = openTurns(room)
      .filter(({ turn }) => turn.progress && turn.seenThroughSeq >= firstSeq)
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
