import type { Task } from '../shared/flow';
import { tasksOf, type WaitReport, type WaitTask } from '../subagents/waits';
import type { RecallResult, RecallQuery } from './batch';
import type { Commit } from './ledger';
import type { RoomEvent } from './log';
import type { Named } from './mentions';
import type { OfferReport } from './posts';
import { attemptKey, runningTurns, settingsOf, type Offer, type TurnResult, type StoredRoom, type Turn } from './room';
import { memberOf, type Member, type Settings } from './settings';
import type { RoomState, SeqRange } from './state';

/** The input of the activity that calls a member's agent. The activity reads the messages from the database. */
export interface TurnInput extends Omit<Turn, 'status' | 'memberId' | 'hasRows'> {
  roomId: string;
  threadId: string;
  openingSeq: number;
  member: Member;
  settings: Settings;
  /** See `RoomState`. */
  database?: string;
}

/** The input of the activity that offers a message as a typed reply. The activity reads its text from the database. */
export interface OfferInput extends Pick<Offer, 'threadId' | 'seq' | 'at'> {
  roomId: string;
  targets: { id: string; member: Named }[];
}

export type RoomTask = Task &
  (
    | { kind: 'recall'; questions: RecallQuery }
    | { kind: 'commit'; commit: Commit; database?: string }
    | { kind: 'readMissed'; roomId: string; range: SeqRange }
    | { kind: 'signalClose' }
    | { kind: 'turn'; input: TurnInput }
    | { kind: 'offer'; input: OfferInput }
    | WaitTask
  );

export type CommitReport =
  | { kind: 'committed'; database?: string }
  | { kind: 'overtaken'; room: StoredRoom }
  | { kind: 'restored'; revision: number; lastSeq: number };

export type RoomReport =
  | CommitReport
  | WaitReport
  | OfferReport
  | { kind: 'recalled'; facts: RecallResult }
  | { kind: 'missedRead'; events: RoomEvent[] }
  | { kind: 'closeSignalled' }
  | { kind: 'turned'; attempt: string; outcome: TurnResult };

function turnTasks({ room, database }: RoomState): RoomTask[] {
  return runningTurns(room).flatMap(({ discussion, turn: { status, memberId, hasRows, ...turn } }) => {
    const settings = settingsOf(room, discussion);
    const member = memberOf(settings, memberId);
    if (!member) return [];
    const { threadId, openingSeq } = discussion;
    const input = { ...turn, roomId: room.id, threadId, openingSeq, member, settings, database };
    return { kind: 'turn', key: attemptKey(turn), slow: true, resumable: true, input };
  });
}

function offerTasks({ id: roomId, offers = [], settings }: StoredRoom): RoomTask[] {
  return offers.flatMap(({ threadId, seq, at, targets: waiting }) => {
    if (!waiting) return [];
    const targets = waiting.map(({ id, memberId }) => ({
      id,
      member: memberOf(settings, memberId) ?? { handle: memberId },
    }));
    return { kind: 'offer', key: `offer/${seq}`, resumable: true, input: { roomId, threadId, seq, at, targets } };
  });
}

export function tasks(state: RoomState): RoomTask[] {
  const { room, work, untold: missed, sealing: mustSignalClose, database } = state;
  // What a member asks or proposes has the room's id as its session, which lets the room's people see it.
  const waits = (room.waits ?? []).flatMap((wait) => tasksOf(wait, room.id, room.id));
  const all = [...turnTasks(state), ...offerTasks(room), ...waits];
  if (work?.is === 'recalling') all.push({ kind: 'recall', key: `recall/${room.revision}`, questions: work.questions });
  if (work?.is === 'committing')
    all.push({ kind: 'commit', key: `commit/${work.commit.follows}`, commit: work.commit, database });
  if (missed) {
    // A slow task may be left for the next run, which a closed room will never have.
    const slow = room.status === 'open';
    all.push({ kind: 'readMissed', key: `missed/${missed.after}`, slow, roomId: room.id, range: missed });
  }
  if (mustSignalClose) all.push({ kind: 'signalClose', key: 'signalClose' });
  return all;
}
