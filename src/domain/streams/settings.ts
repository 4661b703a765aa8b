import type { JsonObject } from '../shared/json';

/** A channel's configuration as a stream keeps it, from its opening to its end. */
export type ChannelSettings = {
  refreshS: number;
  ceilingS: number;
  idleS: number;
  timeoutS: number;
  maxAttempts: number;
  /** How long a frame waits for a worker. Absent for the default. */
  pickupS?: number;
  /** The most that one frame or message holds, where the platform has a limit. */
  frameBytes?: number;
  /** True where `frameBytes` counts `&`, `<` and `>` as they are escaped in HTML. */
  escapes?: boolean;
  placeholder: string;
  ceilingText: string;
  apologyText: string;
  /** Whether the channel has an `invalidate` hook. */
  invalidates: boolean;
  /**
   * True for a connector's channel, where Parley itself talks to the platform. No host writes to the slot or closes it,
   * and the frames go to the channel's own task queue.
   */
  owned: boolean;
  /** True where the slot is a message that the first frame posts, and that a blank final frame deletes. */
  postsSlot?: boolean;
};

/** The message that opened a stream on an owned channel, and who is to answer it. */
export type Inbound = { group: boolean } & (
  | { kind: 'agent'; agent: string; prompt: string; customer?: string }
  | { kind: 'host'; text: string; sender: string; message: JsonObject }
  /** The chat's workflow finishes the stream with what the room's members say. */
  | { kind: 'room' }
  /** The answer is already known. With no `slot` it goes as a fresh message. */
  | { kind: 'answer'; text: string; slot: boolean }
);

/** What a stream's creator passes as its settings. `subject` wrote the message that it answers. */
export type StreamSettings = { channel: ChannelSettings; inbound?: Inbound; subject?: string };

/** The task queue of a connector's frames and cards. Where the channel has one owner, only that process serves it. */
export function channelQueue(taskQueue: string, channel: string): string {
  return `${taskQueue}-channel-${channel}`;
}
