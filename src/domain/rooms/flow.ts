import { accept, SETTLED_SIGNAL } from '../shared/commands';
import { invalid, ParleyError } from '../shared/errors';
import type { Alarm, Flow, Input, Origin, Step } from '../shared/flow';
import { parse } from '../shared/shape';
import { oneLine } from '../shared/text';
import { settledCommand } from '../subagents/waits';
import { withReceiptKeys, isUnstamped } from './batch';
import { createRoomBody, roomCommands } from './bodies';
import { judgedBy, type ReplayedRelease } from './histories-0.2';
import { openTurns, ROOM_STATUSES, type StoredRoom } from './room';
import { withChanges, DEFAULTS, issuesOf } from './settings';
import { onCommitted, enqueue, onOvertaken, onRecalled, onMissedEvents, onRestored, type RoomState } from './state';
import { tasks, type RoomReport, type RoomTask } from './tasks';
import { explain, view, type Room } from './view';

export interface RoomTypes {
  state: RoomState;
  resource: Room;
  commands: typeof roomCommands & typeof settledCommand;
  task: RoomTask;
  report: RoomReport;
}

function open(body: unknown, { id, workflowId, firstRunId, createdAt }: Origin): RoomState {
  const request = parse(createRoomBody, body);
  const settings = withChanges(DEFAULTS, request);
  const issues = issuesOf(request, settings);
  if (issues.length > 0) throw new ParleyError(invalid(issues));
  const empty = { revision: 0, lastSeq: 0, edition: 0, editions: {}, discussions: [] };
  const room: StoredRoom = { id, workflowId, firstRunId, createdAt, status: 'open', settings, ...empty };
  const state: RoomState = { room, backlog: [], work: null, unstamped: 0, untold: null, sealing: false };
  return enqueue(state, { kind: 'opened', room }, createdAt);
}

export function decide(
  state: RoomState,
  input: Input<RoomTypes>,
  now: number,
  replayedRelease?: ReplayedRelease,
): Step<RoomState> {
  switch (input.kind) {
    case 'command': {
      if (input.name === SETTLED_SIGNAL) {
        return { state: enqueue(state, { kind: 'settled', id: input.body }, now), verdicts: [accept(input)] };
      }
      const unstamped = state.unstamped + (isUnstamped(input) ? 1 : 0);
      const keyed = withReceiptKeys(input, `${state.room.firstRunId}/${unstamped}`);
      return { state: enqueue({ ...state, unstamped }, { ...keyed, ...judgedBy(input, replayedRelease) }, now) };
    }
    case 'recalled':
      return { state: onRecalled(state, input.facts, now) };
    case 'committed':
      return onCommitted({ ...state, database: input.database }, now);
    case 'restored':
      return { state: onRestored(state, input, now) };
    case 'overtaken':
      return { state: onOvertaken(state, input.room, now) };
    case 'missedRead':
      return onMissedEvents(state, input.events);
    case 'turned':
    case 'waited':
    case 'offered':
    case 'alarm':
      return { state: enqueue(state, input, now) };
    case 'interrupt':
      return { state: enqueue({ ...state, sealing: true }, input, now) };
    case 'closeSignalled':
      return { state: { ...state, sealing: false } };
  }
}

function alarm({ room, backlog }: RoomState): Alarm | undefined {
  if (backlog.some(({ kind }) => kind === 'alarm')) return undefined;
  const discardTimes = openTurns(room).flatMap(({ turn: { status } }) =>
    status.is === 'deferred' ? status.discardAt : [],
  );
  const readTimes = (room.waits ?? []).flatMap(({ step }) => (step.is === 'idle' ? step.readAt : []));
  const at = Math.min(...discardTimes, ...readTimes);
  if (at === Infinity) return undefined;
  return { at, label: discardTimes.includes(at) ? 'Discard a deferred turn' : 'Read what a turn waits for' };
}

export const roomFlow: Flow<RoomTypes> = {
  name: 'room',
  workflowType: 'parleyRoom',
  prefix: 'room',
  continuesAsNew: true,
  statuses: ROOM_STATUSES,
  commands: { ...roomCommands, ...settledCommand },
  open,
  decide,
  alarm,
  tasks,
  finished: ({ room, work, untold, sealing }) =>
    room.status === 'closed' && !room.waits?.length && !work && !untold && !sealing,
  view: ({ room }) => view(room),
  summarise: ({ name }) => ({ session_id: null, text: oneLine(name) }),
  explain: ({ room, work }) => explain(room, work !== null),
  settled: ({ status }) => status === 'closed',
  interrupted: (resource) => ({ ...resource, status: 'closed', open_discussions: 0 }),
};
