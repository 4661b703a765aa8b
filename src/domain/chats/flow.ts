import type { ChatAddress } from '../connectors/resources';
import { accept, type CommandOf } from '../shared/commands';
import type { Flow, Input, Resource, Step, Task } from '../shared/flow';
import { literal } from '../shared/markdown';
import {
  flag,
  identifier,
  integer,
  jsonObject,
  MAX_ID_LENGTH,
  object,
  optional,
  parse,
  text,
  type Infer,
} from '../shared/shape';
import { KIB } from '../shared/text';
import { after, DAY_S, timestamp } from '../shared/time';

/*
 * One conversation on a channel. It takes the chat's messages in order, remembers which cards were shown there, and
 * carries its room's replies back.
 *
 * A chat is idle, or does one piece of work while further commands wait: it routes a `message`, `relay`s its room's
 * replies, or does a `tidy` of its cards. It ends after two idle days with no card waiting, and the next message starts
 * it again.
 */

/** Longer than any platform keeps trying to deliver a message, so that a repeat is still recognised. */
const IDLE_S = 2 * DAY_S;
const MAX_CARDS = 200;
const MAX_PASSED_ON = 5;
export const MAX_MESSAGE_BYTES = 256 * KIB;

const createChatBody = object({ channel: identifier, chat: identifier, group: flag });
const written = text({ maxBytes: MAX_MESSAGE_BYTES, blank: true });

const chatCommands = {
  message: object({
    id: identifier,
    request_id: identifier,
    group: flag,
    user: identifier,
    text: written,
    /** In a group, true if it mentions the bot or replies to it. */
    addressed: optional(flag),
    quoted: optional(written),
    /** The connector's name for the message that this one replies to. */
    replies_to: optional(text({ max: 1000 })),
    /** When the person sent it, by the platform's clock. */
    written_at: optional(integer(0, Number.MAX_SAFE_INTEGER)),
    /** As the platform sent it. Present only where the host is to answer. */
    raw: optional(jsonObject(MAX_MESSAGE_BYTES)),
  }),
  /** A card is about to be shown in the chat. */
  card: object({ resource_id: identifier }),
  /** The chat's room has logged something that the chat may need to see. */
  room_changed: object({ room_id: identifier, seq: integer(0, Number.MAX_SAFE_INTEGER) }),
};

export type ReceivedMessage = Infer<typeof chatCommands.message> & { receivedAt: number };

/** True for a group's message that was not said to the bot. */
export function isOverheard({ group, addressed }: ReceivedMessage): boolean {
  return group && addressed !== true;
}

/** How far the chat has followed its room. */
export interface RoomCursor {
  id: string;
  /** The last event that has been dealt with. */
  seq: number;
  /** The stream that awaits the first reply to the latest message, with that message's `seq` in the room. */
  slot: { streamId: string; seq: number } | null;
  /** The latest message from a member, and the request that its turn went on to make. */
  said?: { at: number; taskId: string; waitingOn?: string };
}

type Work =
  | { kind: 'message'; message: ReceivedMessage }
  | { kind: 'relay'; throughSeq: number }
  /** Forgets the cards that no longer wait. */
  | { kind: 'tidy' };

interface ChatState {
  id: string;
  workflowId: string;
  createdAt: number;
  address: ChatAddress;
  /** The resources whose cards were shown here and may still wait, oldest first. */
  cards: string[];
  room: RoomCursor | null;
  /** When the latest message came that was passed on to the agent, the room or the host. 0 if none was. */
  passedOnAt: number;
  /** The ids of the last few such messages, whose replies may come in any order. */
  passedOnIds?: string[];
  /** The question that was last put again in reply to a message, because its card may not have arrived. */
  repeated?: { id: string; messageId: string; at: number };
  work: Work | null;
  /** How many pieces of work have been started. */
  started: number;
  activeAt: number;
  ended: 'idle' | 'cancelled' | null;
}

export type Chat = Resource<'open' | 'ended'> & ChatAddress;
export type ChatMemory = Pick<ChatState, 'cards' | 'passedOnAt' | 'passedOnIds' | 'repeated' | 'room'>;
export type ChatTask = Task & Work & ChatMemory & Pick<ChatState, 'address'>;

export interface ChatReport {
  kind: 'done';
  room: RoomCursor | null;
  /** Those of `cards` that were found to have ended. */
  ended: string[];
  /** True if the work was a message, and it was passed on. */
  passedOn?: boolean;
  /** The id of the question that was put again in reply to it. */
  repeated?: string;
}

export interface ChatTypes {
  state: ChatState;
  resource: Chat;
  commands: typeof chatCommands;
  task: ChatTask;
  report: ChatReport;
}

/** `CHANNEL:NAME`: the session of a chat, or the subject of a sender whom `people` does not know. */
export function nameOnChannel(channel: string, name: string): string {
  return [...`${channel}:${name}`].slice(-MAX_ID_LENGTH).join('');
}

function begin(state: ChatState, work: Work): ChatState {
  return { ...state, work, started: state.started + 1 };
}

function onCommand(state: ChatState, command: CommandOf<typeof chatCommands>): ChatState {
  switch (command.name) {
    case 'message': {
      const message = { ...command.body, receivedAt: command.at };
      return begin({ ...state, address: { ...state.address, group: message.group } }, { kind: 'message', message });
    }
    case 'card': {
      const { resource_id } = command.body;
      return { ...state, cards: [...state.cards.filter((id) => id !== resource_id), resource_id].slice(-MAX_CARDS) };
    }
    case 'room_changed': {
      const { room_id, seq } = command.body;
      return state.room?.id === room_id && seq > state.room.seq
        ? begin(state, { kind: 'relay', throughSeq: seq })
        : state;
    }
  }
}

function afterWork(before: ChatState, { room, ended, passedOn, repeated: id }: ChatReport, now: number): ChatState {
  const { work } = before;
  const cards = before.cards.filter((id) => !ended.includes(id));
  const passed = passedOn &&
    work?.kind === 'message' && {
      passedOnAt: work.message.receivedAt,
      passedOnIds: [...new Set(before.passedOnIds).add(work.message.id)].slice(-MAX_PASSED_ON),
    };
  const repeated =
    id && work?.kind === 'message' ? { id, messageId: work.message.id, at: work.message.receivedAt } : before.repeated;
  const state = { ...before, ...passed, cards, room, repeated, work: null, activeAt: now };
  if (work?.kind === 'relay' && room && room.seq < work.throughSeq) return begin(state, work);
  return state;
}

function decide(state: ChatState, input: Input<ChatTypes>, now: number): Step<ChatState> {
  switch (input.kind) {
    case 'command': {
      const ended = state.ended === 'idle' ? null : state.ended;
      return { state: onCommand({ ...state, activeAt: now, ended }, input), verdicts: [accept(input)] };
    }
    case 'done':
      return { state: afterWork(state, input, now) };
    case 'alarm':
      return { state: state.cards.length > 0 ? begin(state, { kind: 'tidy' }) : { ...state, ended: 'idle' } };
    case 'interrupt':
      return { state: { ...state, ended: 'cancelled' } };
  }
}

const finished = ({ ended, work }: ChatState): boolean => ended !== null && work === null;

export const chatFlow: Flow<ChatTypes> = {
  name: 'chat',
  workflowType: 'parleyChat',
  prefix: 'chat',
  continuesAsNew: true,
  statuses: ['open', 'ended'],
  commands: chatCommands,
  open(body, { id, workflowId, createdAt }) {
    const address = parse(createChatBody, body);
    return {
      id,
      workflowId,
      createdAt,
      address,
      cards: [],
      room: null,
      passedOnAt: 0,
      work: null,
      started: 0,
      activeAt: createdAt,
      ended: null,
    };
  },
  decide,
  holds: ({ work }) => work !== null,
  tasks: ({ work, started, address, cards, room, passedOnAt, passedOnIds, repeated }) =>
    work ? [{ ...work, key: `${work.kind}-${started}`, address, cards, room, passedOnAt, passedOnIds, repeated }] : [],
  // The time is rounded up to a whole hour, so that the timer is not set again after each message.
  alarm: ({ activeAt, ended }) =>
    ended ? undefined : { at: Math.ceil(after(activeAt, IDLE_S) / 3_600_000) * 3_600_000, label: 'End if idle' },
  finished,
  view: (state) => ({
    id: state.id,
    status: finished(state) ? 'ended' : 'open',
    workflow_id: state.workflowId,
    created_at: timestamp(state.createdAt),
    ...state.address,
  }),
  summarise: ({ channel, chat }) => ({ session_id: nameOnChannel(channel, chat), text: `A chat on ${channel}` }),
  explain: ({ address, cards }) =>
    `Takes the messages of one chat on ${literal(address.channel)} in order. Cards that may be waiting there: ${cards.length}.`,
  settled: ({ status }) => status === 'ended',
  interrupted: (chat) => ({ ...chat, status: 'ended' }),
};
