import { Context, getClient } from '@temporalio/activity';
import { hasReceivers } from '../../config';
import { batchSize, type RecallResult, type RecallQuery } from '../../domain/rooms/batch';
import type { Commit } from '../../domain/rooms/ledger';
import type { RoomEvent } from '../../domain/rooms/log';
import type { OfferReport } from '../../domain/rooms/posts';
import type { TurnResult } from '../../domain/rooms/room';
import type { SeqRange } from '../../domain/rooms/state';
import type { CommitReport, OfferInput, TurnInput } from '../../domain/rooms/tasks';
import type { EventBatch } from '../../domain/shared/events';
import type { Store } from '../../store';
import { startDelivery } from '../events/receivers';
import type { Service, ServiceContext } from '../worker/service';
import type { DatabaseGate } from './gate';
import { MESSAGES_TO_READ, offerMessage } from './offers';
import { Turns, WRONG_DATABASE } from './turns';

export interface RoomActivities {
  parleyRecallRoom: (query: RecallQuery) => Promise<RecallResult>;
  parleyCommitRoom: (commit: Commit, database?: string | null) => Promise<CommitReport>;
  /** The first page of a range of the log, or nothing if no receiver of events is configured. */
  parleyMissedEvents: (roomId: string, range: SeqRange) => Promise<RoomEvent[]>;
  parleyTakeTurn: (input: TurnInput) => Promise<TurnResult>;
  parleyOfferReply: (input: OfferInput) => Promise<OfferReport>;
  /** Starts the workflow that delivers these events, unless it has been started before. */
  parleyStartDelivery: (batch: EventBatch) => Promise<void>;
  /** Sends `close` to the calling room. It takes an activity, because a workflow cannot signal itself. */
  parleySealRoom: () => Promise<void>;
}

const MISSED_PAGE = 50;

export function roomService({ config, taskQueue, parley }: ServiceContext, gate: DatabaseGate): Service {
  const turns = new Turns(gate, config, parley);
  const use = <T>(work: (store: Store) => Promise<T>): Promise<T> =>
    Context.current().info.isLocal ? gate.useBriefly(work) : gate.use(work);

  const activities: RoomActivities = {
    parleyRecallRoom: ({ roomId, keys, threadIds }) =>
      use(async (store) => {
        const recalled: RecallResult = { receipts: await store.receipts(roomId, keys), threads: [] };
        for (const threadId of threadIds) recalled.threads.push(await store.thread(roomId, threadId));
        return recalled;
      }),

    async parleyCommitRoom(commit, expected) {
      const identity = await use((store) => store.identity());
      if (await use((store) => store.commit(commit))) {
        turns.abortCancelled(commit.events);
        return { kind: 'committed', database: identity };
      }
      const room = await use((store) => store.room(commit.roomId));
      if (!room && identity !== (expected ?? identity)) throw new Error(WRONG_DATABASE);
      const { revision = 0, lastSeq = 0 } = room ?? {};
      if (room && revision >= commit.room.revision) return { kind: 'overtaken', room };
      Context.current().log.warn('The database has lost changes to a room, which carries on', { room: commit.roomId });
      return { kind: 'restored', revision, lastSeq };
    },

    async parleyMissedEvents(roomId, { after, through }) {
      if (!hasReceivers(config)) return [];
      const events = await use((store) => store.events(roomId, after, Math.min(through - after, MISSED_PAGE)));
      return events.slice(0, batchSize(events));
    },

    parleyTakeTurn: (input) => turns.take(input),

    async parleyOfferReply(input) {
      const { roomId, threadId, seq } = input;
      const around = await use(async (store) => ({
        room: await store.room(roomId),
        messages: await store.messages(roomId, { threadId, throughSeq: seq, limit: MESSAGES_TO_READ }),
      }));
      // A database that was restored may have lost the message, and an earlier one must not be offered in its place.
      return offerMessage(parley(), input, around.messages.at(-1)?.seq === seq ? around : { ...around, messages: [] });
    },

    parleyStartDelivery: (batch) => startDelivery({ temporal: getClient(), taskQueue }, batch, null),

    async parleySealRoom() {
      const { client, info } = Context.current();
      const { workflowId = '', runId } = info.workflowExecution ?? {};
      await client.workflow.getHandle(workflowId, runId).signal('close', {});
    },
  };
  return { activities, stop: () => turns.stop() };
}
